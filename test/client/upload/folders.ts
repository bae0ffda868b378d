import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packFolder } from "../../../client/upload/pack.ts";
import { temporaryFolder } from "../../support/jobs.ts";

export function folderWith(files: Record<string, string | Buffer>, folder = temporaryFolder()): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode: path.endsWith(".sh") ? 0o755 : 0o644 });
  }
  return folder;
}

export async function packed(folder: string, options = {}) {
  const { file, ...archive } = await packFolder(folder, options);
  const { buffer } = await file.read({ buffer: Buffer.alloc(archive.bytes), position: 0 }).finally(() => file.close());
  return { ...archive, content: buffer };
}

/** Names that a plain tar header cannot hold, or that a shell would misread. */
export const AWKWARD_FILES = {
  "größe/模型.py": "unicode",
  [`${"deep/".repeat(60)}leaf`]: "deep",
  ["n".repeat(200)]: "long",
  ["ü".repeat(60)]: "long in bytes",
  "-rf $(x) 'a'\nb": "odd",
  "...": "dots",
  empty: "",
};
