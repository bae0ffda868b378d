import { isAbsolute, resolve } from "node:path";
import { Refusal } from "../shared/contract/errors.ts";
import { invocation } from "./invocation.ts";

/** A path from `folder`. Refuses one that depends on a current folder which is deleted or has no UTF-8 name. */
export function absolutePath(path: string, folder = invocation().cwd): string {
  const { cwdFault } = invocation();
  if (cwdFault && !isAbsolute(path) && !isAbsolute(folder)) throw new Refusal(cwdFault);
  return resolve(folder, path);
}
