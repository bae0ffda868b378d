import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runInThisContext } from "node:vm";
import { build, type Plugin } from "esbuild";
import type { Mutant } from "./mutants.ts";
import type { simulate } from "./simulation.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Bundles the simulation with the scheduler's source, perhaps mutated, and loads it. */
export async function loadSimulation(mutant?: Mutant, hasPeers = false): Promise<typeof simulate> {
  const left = new Set(mutant?.edits);
  const mutate: Plugin = {
    name: "mutate",
    setup({ onLoad }) {
      onLoad({ filter: /\.ts$/ }, ({ path }) => {
        let contents = readFileSync(path, "utf8");
        for (const edit of left) {
          if (join(root, edit.file) !== path || contents.split(edit.from).length !== 2) continue;
          contents = contents.replace(edit.from, () => edit.to);
          left.delete(edit);
        }
        return { contents, loader: "ts" };
      });
    },
  };
  const { outputFiles } = await build({
    entryPoints: [join(root, "test/simulation", hasPeers ? "federation/federation.ts" : "simulation.ts")],
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    format: "cjs",
    define: { "import.meta.url": JSON.stringify(import.meta.url) },
    write: false,
    plugins: [mutate],
  });
  for (const { file, from } of left) throw new Error(`a mutant is out of date: ${file} must hold \`${from}\` once`);

  const module = { exports: {} as { simulate: typeof simulate } };
  const code = `(function (module, require) {${outputFiles[0]?.text}\n})`;
  runInThisContext(code, { filename: "simulation-bundle.js" })(module, createRequire(import.meta.url));
  return module.exports.simulate;
}
