import { createReadStream } from "node:fs";
import { dirname } from "node:path";
import { bounds } from "../../shared/contract/bounds.ts";
import { Refusal, readFault } from "../../shared/contract/errors.ts";
import { decodeText } from "../../shared/rules/decode-text.ts";
import { absolutePath } from "../absolute-path.ts";
import { invocation } from "../invocation.ts";

export interface TextFile {
  /** What messages call it. */
  name: string;
  /** What its relative paths start from. */
  folder: string;
  /** Without a byte order mark, and with `\n` between lines. */
  text: string;
}

const MOST_BYTES = 2 * bounds.bodyBytes;

/** Reads a file, or stdin for `-`, in UTF-8 or UTF-16. */
export async function readText(path: string): Promise<TextFile> {
  const { cwd, stdin } = invocation();
  const name = path === "-" ? "stdin" : path;
  const absolute = path === "-" ? "/dev/stdin" : absolutePath(path);
  const bytes = await readBytes(name, path === "-" ? stdin() : createReadStream(absolute));
  // A pipe such as `<(…)` has no folder of its own.
  const folder = absolute.startsWith("/dev/") ? cwd : dirname(absolute);
  return { name, folder, text: decodeText(name, bytes) };
}

async function readBytes(name: string, source: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new Error(`it is larger than ${MOST_BYTES / 1024 ** 2} MB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new Refusal(`cannot read ${name}: ${readFault(error)}`);
  }
  return Buffer.concat(chunks);
}
