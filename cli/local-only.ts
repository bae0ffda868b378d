import { Refusal } from "../shared/contract/errors.ts";
import { homeFolder } from "./home.ts";
import { invocation } from "./invocation.ts";

/** The home folder, for a command that works on its files. With a URL, the user means some other scheduler. */
export function homeForFiles(verb: string): string {
  const { url, env } = invocation();
  if (url === undefined && !env.SLOTWISE_URL) return homeFolder();
  const named = url === undefined ? "SLOTWISE_URL" : "--url";
  throw new Refusal(
    `\`${verb}\` works only on this machine's home folder, and ${named} names a scheduler by its address. ` +
      "On AWS, use DynamoDB's point-in-time recovery.",
  );
}
