import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { expect, it } from "vitest";
import { temporaryFolder } from "./support/jobs.ts";

/** Lints a project of nothing but these imports with the project's own rules, and gives each file's complaints. */
function complaintsAbout(imports: [from: string, to: string][]) {
  const folder = temporaryFolder();
  const write = (file, text) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  };
  const { vcs, ...rules } = JSON.parse(readFileSync("biome.json", "utf8"));
  write("biome.json", JSON.stringify(rules));
  write("package.json", "{}");
  for (const [, to] of imports) if (to.endsWith(".ts")) write(to, "export type Own = 1;\n");
  for (const [from, to] of imports) {
    const path = to.endsWith(".ts") ? `./${relative(dirname(from), to)}`.replace("./../", "../") : to;
    write(from, `import type { Own as Other } from "${path}";\nexport type Own = [Other];\n`);
  }
  const { stdout } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", "--reporter=github", "."], {
    cwd: folder,
    encoding: "utf8",
  });
  return [...stdout.matchAll(/title=lint\/\w+\/(\w+),file=([^,]+)/g)]
    .map(([, rule, file]) => `${relative(folder, resolve(folder, file))} ${rule}`)
    .sort();
}

it("refuses every import that goes up the layers or out of them", () => {
  const upward: [string, string][] = [
    ["shared/contract/a.ts", "shared/rules/z.ts"],
    ["shared/rules/a.ts", "shared/ports/z.ts"],
    ["shared/rules/b.ts", "node:fs"],
    ["shared/ports/a.ts", "shared/engine/z.ts"],
    ["shared/engine/runs/a.ts", "shared/usecases/z.ts"],
    ["shared/engine/a.ts", "@aws-sdk/client-batch"],
    ["shared/usecases/a.ts", "functions/z.ts"],
    ["functions/a.ts", "local/z.ts"],
    ["cli/a.ts", "shared/engine/z.ts"],
    ["web/a.ts", "shared/ports/z.ts"],
  ];
  expect(complaintsAbout(upward)).toEqual(upward.map(([from]) => `${from} noRestrictedImports`).sort());
});

it("refuses a cycle, even of types, and allows an import down the layers", () => {
  const complaints = complaintsAbout([
    ["shared/engine/a.ts", "shared/engine/b.ts"],
    ["shared/engine/b.ts", "shared/engine/a.ts"],
    ["shared/usecases/a.ts", "shared/rules/z.ts"],
  ]);
  expect(complaints).toEqual(["shared/engine/a.ts noImportCycles", "shared/engine/b.ts noImportCycles"]);
});
