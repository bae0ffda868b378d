import { defaultHome } from "../client/home.ts";
import { invocation } from "./invocation.ts";

/** The local scheduler's state folder, as an absolute path. */
export function homeFolder(): string {
  const { env, cwd } = invocation();
  return defaultHome(env, cwd);
}
