import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runNode } from "../processes.ts";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const FLAGS = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --pretty false";

/** One type to compare. `of` writes it, given the name under which a side's module is imported. */
export interface Claim {
  name: string;
  rule: "Input" | "Output";
  of(module: string): string;
}

/** The names that a declaration file exports. */
export function exportedNames(file: string): string[] {
  const text = readFileSync(file, "utf8");
  const captures = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, capture = ""]) => capture);
  return [
    ...captures(/^export (?:declare )?(?:abstract )?(?:interface|type|class|function|const|enum) (\w+)/gm),
    ...captures(/^export (?:type )?\{([^}]*)\}/gm).flatMap((list) => list.match(/\w+(?=\s*(,|$))/g) ?? []),
    ...captures(/^export (?:type )?\* from "(.+)\.ts"/gm).flatMap((path) =>
      exportedNames(join(dirname(file), `${path}.d.ts`)),
    ),
  ];
}

/** Compared apart, since TypeScript lets a method's parameters narrow. */
export function functionClaims(name: string, of: Claim["of"]): Claim[] {
  return [
    { name: `${name}'s arguments`, rule: "Input", of: (module) => `Parameters<${of(module)}>` },
    { name: `${name}'s result`, rule: "Output", of: (module) => `Result<${of(module)}>` },
  ];
}

interface Modules {
  released: string;
  today: string;
  /** Lines of declarations that the claims use. */
  preamble?: string[];
}

/** Has tsc judge the claims about two modules, as they are imported from `folder`. */
export async function typeBreaks(folder: string, modules: Modules, claims: Claim[]): Promise<string[]> {
  const { released, today, preamble = [] } = modules;
  const head = [
    'import type { Holds, Input, Output, Result } from "./type-rules.js";',
    `import type * as released from "${released}";`,
    `import type * as today from "${today}";`,
    ...preamble,
  ];
  const lines = claims.map(
    ({ rule, of }, index) => `type _${index} = Holds<${rule}<${of("released")}, ${of("today")}>>;`,
  );
  copyFileSync(new URL("type-rules.d.ts", import.meta.url), join(folder, "type-rules.d.ts"));
  writeFileSync(join(folder, "claims.mts"), [...head, ...lines].join("\n"));

  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
  const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), ...FLAGS.split(" "), ...types, "claims.mts"];
  const { status, stdout, stderr } = await runNode(tsc, folder);
  const errors = [...stdout.matchAll(/^claims\.mts\((\d+),\d+\): error TS\d+: (.*)/gm)];
  if (status !== 0 && errors.length === 0) throw new Error(`tsc failed:\n${stdout}${stderr}`);
  return errors.map(([, line, message = ""]) => {
    const broken = /^Type '(.*)' does not satisfy the constraint 'never'/.exec(message)?.[1];
    return `${claims[Number(line) - head.length - 1]?.name ?? "the imports"}: ${broken ?? message}`;
  });
}
