import { defaultHome } from "../client/home.ts";
import { invocation } from "./invocation.ts";

export { readServerFile, type ServerFile } from "../client/home.ts";

/** The local scheduler's state folder, as an absolute path. */
export function homeFolder(): string {
  const { env, cwd } = invocation();
  return defaultHome(env, cwd);
}
