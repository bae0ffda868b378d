import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { messageOf } from "../shared/contract/errors.ts";
import { SlotwiseError } from "./errors.ts";

export type Variables = Record<string, string | undefined>;

/** How to reach the local scheduler: `server.json` in its home folder. */
export interface ServerFile {
  url: string;
  token: string;
  pid: number;
}

export function defaultHome(env: Variables): string {
  if (env.SLOTWISE_HOME) return resolve(env.SLOTWISE_HOME);
  const state = env.XDG_STATE_HOME;
  return join(state && isAbsolute(state) ? state : join(env.HOME || homedir(), ".local", "state"), "slotwise");
}

/** undefined when no scheduler has left its address in this home folder. */
export function readServerFile(home: string): ServerFile | undefined {
  const path = join(home, "server.json");
  try {
    const { url, token, pid } = JSON.parse(readFileSync(path, "utf8"));
    if (!URL.canParse(url) || typeof token !== "string") throw new Error("it has no url or no token");
    return { url, token, pid };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    // A JSON error quotes the text around it, which could be the token.
    const why = cause instanceof SyntaxError ? "it is not JSON" : messageOf(cause);
    throw new SlotwiseError(`cannot read ${path}: ${why}`, "unreachable", { cause });
  }
}
