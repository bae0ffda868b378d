import { basename, join } from "node:path";
import { build } from "esbuild";
import { routes } from "../shared/contract/api/routes.ts";
import { replaceFile } from "./build-output.ts";

/** Bundles the dashboard in `source` into `target`. */
export async function buildWeb(source: string, target: string): Promise<void> {
  // The page needs each route's method, path and permission, but not the schemas that come with them.
  const endpoints = Object.entries(routes).map(([name, { method, path, permission }]) => [
    name,
    { method, path, permission },
  ]);
  const { outputFiles } = await build({
    entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => join(source, name)),
    outdir: target,
    loader: { ".html": "copy", ".svg": "copy" },
    define: { ENDPOINTS: JSON.stringify(Object.fromEntries(endpoints)), "process.env.NODE_ENV": '"production"' },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    logLevel: "warning",
    write: false,
  });
  for (const file of outputFiles) replaceFile(join(target, basename(file.path)), file.contents);
}
