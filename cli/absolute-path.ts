import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { Refusal } from "../shared/contract/errors.ts";
import { invocation } from "./invocation.ts";

/** A path from `folder`. Refuses one that depends on a current folder which is deleted or has no UTF-8 name. */
export function absolutePath(path: string, folder = invocation().cwd): string {
  const { cwdFault } = invocation();
  if (cwdFault && !isAbsolute(path) && !isAbsolute(folder)) throw new Refusal(cwdFault);
  return resolve(folder, path);
}

/** Like `absolutePath`, and `~` is the user's home, which a shell leaves alone in a file or after `=`. */
export function typedPath(path: string, folder?: string): string {
  return /^~(\/|$)/.test(path) ? join(invocation().env.HOME || homedir(), path.slice(1)) : absolutePath(path, folder);
}
