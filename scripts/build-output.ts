import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type BuildOptions, build, type OutputFile } from "esbuild";

const CHUNK_GRACE_MS = 10 * 60_000;

/** A tarball gets only this build's chunks. */
const IS_PACKING = ["pack", "publish"].includes(process.env.npm_command ?? "");

/** Bundled CommonJS libraries still `require` Node's own modules. */
const REQUIRE_SHIM =
  'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);';

/** Whoever reads the file meanwhile sees the old one or the new one, never half of it. */
export function replaceFile(path: string, contents: string | Uint8Array, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, contents, { mode });
  renameSync(draft, path);
}

/** Bundles `source` as the ES module `target`. Its chunks, if it is split, go in `chunks/` beside it. */
export async function bundle(source: string, target: string, options: BuildOptions = {}): Promise<void> {
  const [, name = "", extension = ""] = /([^/\\]+)(\.m?js)$/.exec(target) ?? [];
  const { outputFiles: emitted = [] } = await build({
    entryPoints: { [name]: source },
    outdir: dirname(target),
    outExtension: { ".js": extension },
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20.20",
    // The SDK's ES modules can be tree-shaken; its CommonJS build cannot.
    mainFields: ["module", "main"],
    banner: { js: REQUIRE_SHIM },
    logLevel: "warning",
    ...options,
    write: false,
  });
  const outputFiles = withoutUnusedChunks(emitted);
  const lastBuilt = statSync(target, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // The entry goes last, so that it never names a chunk that is not there yet.
  for (const file of outputFiles.toSorted((a, b) => Number(a.path === target) - Number(b.path === target))) {
    replaceFile(file.path, file.contents, file.text.startsWith("#!") ? 0o755 : 0o644);
  }
  if (outputFiles.length === 1) return;
  const current = new Set(outputFiles.map(({ path }) => path));
  removeOlderThan(join(dirname(target), "chunks"), IS_PACKING ? Infinity : lastBuilt - CHUNK_GRACE_MS, current);
}

/** esbuild also makes a chunk for an `import()` that tree-shaking then removes. */
function withoutUnusedChunks(files: OutputFile[]): OutputFile[] {
  const used = new Set(files.filter(({ path }) => basename(dirname(path)) !== "chunks"));
  for (const { text } of used) {
    const named = new Set(text.match(/(?<=\/)[^/"]+\.m?js(?=")/g));
    for (const file of files) if (named.has(basename(file.path))) used.add(file);
  }
  return [...used];
}

/** Chunks of the last few builds stay, because a process that is running may still import them. */
function removeOlderThan(folder: string, instant: number, current: Set<string>): void {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    if (current.has(path)) continue;
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? instant) < instant) rmSync(path, { force: true });
  }
}
