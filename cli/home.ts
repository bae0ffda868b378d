import { defaultHome } from "../client/home.ts";
import { absolutePath } from "./absolute-path.ts";
import { invocation } from "./invocation.ts";

/** The local scheduler's state folder, as an absolute path. */
export function homeFolder(): string {
  const { env } = invocation();
  return env.SLOTWISE_HOME ? absolutePath(env.SLOTWISE_HOME) : defaultHome(env);
}
