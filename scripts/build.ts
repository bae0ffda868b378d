import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { bundle, replaceFile } from "./build-output.ts";
import { buildTypes } from "./build-types.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const at = (...path: string[]): string => join(root, ...path);

/** In the order that they are built: the CLI bundles the state machine. */
const parts: Record<string, () => Promise<unknown>> = {
  "state-machine": async () => {
    const { synthesiseDefinition } = await import("./build-state-machine.ts");
    replaceFile(at("dist/state-machine.json"), synthesiseDefinition());
  },
  // Split, so that a command loads only what it uses. libsql has a native module, which cannot be bundled.
  cli: () => bundle(at("cli/main.ts"), at("dist/cli/main.js"), { splitting: true, external: ["libsql"] }),
  client: () => bundle(at("client/index.ts"), at("dist/client/index.js"), { splitting: true }),
  web: async () => (await import("./build-web.ts")).buildWeb(at("web"), at("dist/web")),
  functions: () =>
    Promise.all(
      readdirSync(at("functions"), { withFileTypes: true })
        .filter((entry) => entry.isDirectory())
        .map(({ name }) =>
          bundle(at("functions", name, "index.ts"), at("dist/functions", name, "index.mjs"), {
            target: "node24",
            minify: true,
            keepNames: true,
          }),
        ),
    ),
  cdk: () => bundle(at("infra/index.ts"), at("dist/cdk/index.js"), { external: ["aws-cdk-lib", "constructs"] }),
  schemas: async () => {
    const { fileSchemas } = await import("./build-schemas.ts");
    for (const [name, schema] of Object.entries(fileSchemas())) {
      replaceFile(at("dist/schemas", name), `${JSON.stringify(schema, null, 2)}\n`);
    }
  },
  types: async () => buildTypes(root, at("dist/types")),
};

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(parts, name));
if (unknown !== undefined) {
  console.error(`error: unknown part "${unknown}". The parts are ${Object.keys(parts).join(", ")}.`);
  process.exit(2);
}

for (const [name, build] of Object.entries(parts)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  try {
    await build();
  } catch (error) {
    // esbuild has already printed its own errors, with their places.
    console.error(`error: could not build ${name}.`, error instanceof Error && "errors" in error ? "" : error);
    process.exitCode = 1;
  }
}
