import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync } from "node:fs";

// Node turns bytes that are not UTF-8 into U+FFFD without a word, and a name changed so is another file's.

const REPLACEMENT = "\ufffd";

/** The current folder. One that has no usable path is ".", with the reason. */
export function currentFolder(): { cwd: string; cwdFault?: string } {
  try {
    const cwd = process.cwd();
    if (!cwd.includes(REPLACEMENT) || isUtf8(realpathSync.native(".", "buffer"))) return { cwd };
    return {
      cwd: ".",
      cwdFault: `the current folder's path, ${cwd}, is not valid UTF-8. Rename it, or change to another folder.`,
    };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const what = code === "ENOENT" ? "has been deleted" : `cannot be read (${code})`;
    return {
      cwd: ".",
      cwdFault: `the current folder ${what}. Change to another, or if it was made again, run: cd "$PWD"`,
    };
  }
}

/** Whether an argument or a `NAME=VALUE` reached this process as bytes that are not UTF-8. Only Linux can tell. */
export function isGarbled(text: string, source: "cmdline" | "environ"): boolean {
  if (!text.includes(REPLACEMENT)) return false;
  try {
    const given = readFileSync(`/proc/self/${source}`, "latin1").split("\0");
    return given
      .map((each) => Buffer.from(each, "latin1"))
      .some((bytes) => !isUtf8(bytes) && bytes.toString() === text);
  } catch {
    return false;
  }
}
