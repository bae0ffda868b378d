import { Refusal } from "../contract/errors.ts";
import { markedEncoding } from "./encoding.ts";

/** UTF-8 or UTF-16 as text without a byte order mark, and with `\n` between lines. `name` is for messages. */
export function decodeText(name: string, bytes: Buffer): string {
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
