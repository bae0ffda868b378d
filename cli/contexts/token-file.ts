import { chmodSync, readFileSync, statSync } from "node:fs";
import { Refusal, readFault } from "../../shared/contract/errors.ts";
import { MOST_TOKEN_BYTES, tokenIn } from "../../shared/rules/people/token-file.ts";
import { commandLine } from "../text.ts";

/** Refuses a file to which anyone but its owner has rights, as ssh does with a key. */
export function readTokenFile(file: string): string {
  const token = tokenOf(file);
  if (isPrivate(file)) return token;
  throw new Refusal(`others have rights to the token file ${file}. Run: ${commandLine(["chmod", "600", file])}`);
}

/** Checks a token file, and takes away others' rights to it. True if they had any. */
export function adoptTokenFile(file: string): boolean {
  tokenOf(file);
  if (isPrivate(file)) return false;
  try {
    chmodSync(file, 0o600);
  } catch {
    // Some file systems fail, and others only pretend, so the mode itself is asked.
  }
  if (isPrivate(file)) return true;
  throw new Refusal(`the token file ${file} cannot be made private. Copy it to a folder of your own.`);
}

function isPrivate(file: string): boolean {
  return (statSync(file).mode & 0o077) === 0;
}

function tokenOf(file: string): string {
  return tokenIn(`the token file ${file}`, bytesOf(file));
}

function bytesOf(file: string): Buffer {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error("it is not a plain file, and each command has to read it again");
    if (stats.size > MOST_TOKEN_BYTES) throw new Error(`it is larger than ${MOST_TOKEN_BYTES / 1024} KB`);
    return readFileSync(file);
  } catch (error) {
    throw new Refusal(`cannot read the token file ${file}: ${readFault(error)}`);
  }
}
