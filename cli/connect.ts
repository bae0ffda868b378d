import { type Client, createClient } from "../client/index.ts";
import { Refusal } from "../shared/contract/errors.ts";
import { homeFolder } from "./home.ts";
import { invocation } from "./invocation.ts";
import { note } from "./output.ts";

/** A client of the scheduler that `--url` or `SLOTWISE_URL` names, or else of the local one. */
export function connect(): Client {
  const { url, env } = invocation();
  // An unset shell variable must not send a deployment's work to this machine.
  if (url === "") throw new Refusal("--url is empty");
  let told = false;
  const onChangeProgress = () => {
    if (!told) note("Working through the runs. The change goes on even if you stop waiting for it.");
    told = true;
  };
  return createClient({ url: url ?? env.SLOTWISE_URL, home: homeFolder(), env, onChangeProgress });
}

/** Whether jobs run on this machine, with its folders and variables. */
export async function runsOnThisMachine(client: Client): Promise<boolean> {
  return client.transport.local || (await client.info()).hostProcesses;
}
