import { createReadStream } from "node:fs";
import { dirname } from "node:path";
import { bounds } from "../../shared/contract/bounds.ts";
import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import { markedEncoding } from "../../shared/rules/encoding.ts";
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

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

/** Reads a file, or stdin for `-`, in UTF-8 or UTF-16. */
export async function readText(path: string): Promise<TextFile> {
  const { cwd, stdin } = invocation();
  const name = path === "-" ? "stdin" : path;
  const absolute = path === "-" ? "/dev/stdin" : absolutePath(path);
  const bytes = await readBytes(name, path === "-" ? stdin() : createReadStream(absolute));
  // A pipe such as `<(…)` has no folder of its own.
  const folder = absolute.startsWith("/dev/") ? cwd : dirname(absolute);
  return { name, folder, text: decode(name, bytes) };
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
    const why = READ_FAULTS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
    throw new Refusal(`cannot read ${name}: ${why}`);
  }
  return Buffer.concat(chunks);
}

function decode(name: string, bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  const tidy = (text: string) =>
    text
      .replace(/\r{1,2}\n|\r/g, "\n")
      // Files that were joined keep each one's mark, and DOS tools end theirs with Ctrl-Z.
      .replace(/^\ufeff+/gm, "")
      .replace(/\cZ$/, "");
  let text: string;
  try {
    text = tidy(new TextDecoder(encoding, { fatal: true }).decode(bytes));
  } catch {
    const line = tidy(new TextDecoder(encoding).decode(bytes)).split("\ufffd", 1).join().split("\n").length;
    throw new Refusal(`${name}:${line}: this line is not valid ${encoding.toUpperCase()}. Save the file as UTF-8.`);
  }
  if (text.includes("\0")) throw new Refusal(`${name}: this is not a text file. Save it as UTF-8.`);
  return text;
}

/** Without a mark, UTF-16 shows by the zero byte of its first character. */
function encodingOf(bytes: Buffer): string {
  const [first, second] = bytes;
  if (first !== 0 && second === 0) return "utf-16le";
  return first === 0 && second !== 0 ? "utf-16be" : markedEncoding(bytes);
}
