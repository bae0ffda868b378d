import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { replaceFile } from "./build-output.ts";

const ENTRIES = ["client/index.ts", "infra/index.ts"];
const FLAGS = "--ignoreConfig --noCheck --strict --module nodenext --types node --allowImportingTsExtensions";

/** Writes the declarations that the package's exports lead to, and no others. `npm run check` does the checking. */
export function buildTypes(root: string, target: string): void {
  const emitted = mkdtempSync(join(tmpdir(), "slotwise-types-"));
  try {
    const output = ["--declaration", "--emitDeclarationOnly", "--rootDir", ".", "--outDir", emitted];
    const tsc = join(root, "node_modules/typescript/bin/tsc");
    execFileSync(process.execPath, [tsc, ...FLAGS.split(" "), ...output, ...ENTRIES], { cwd: root, stdio: "inherit" });

    const declarationOf = (source: string): string => source.replace(/\.ts$/, ".d.ts");
    // A set also iterates over what is added meanwhile.
    const reached = new Set(ENTRIES.map(declarationOf));
    for (const file of reached) {
      const text = readFileSync(join(emitted, file), "utf8");
      replaceFile(join(target, file), text);
      for (const [, path = ""] of text.matchAll(/(?:from |import\(?\s*)"(\.[^"]+\.ts)"/g)) {
        reached.add(declarationOf(join(dirname(file), path)));
      }
    }
    for (const file of readdirSync(target, { recursive: true, encoding: "utf8" })) {
      if (file.endsWith(".d.ts") && !reached.has(file)) rmSync(join(target, file), { force: true });
    }
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}
