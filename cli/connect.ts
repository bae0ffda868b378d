import { hostname } from "node:os";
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

/** What a scheduler's jobs have in common with this shell. */
export interface JobHost {
  /** They run on this machine, and so see its folders. */
  hostProcesses: boolean;
  /** It is the scheduler of the caller's home folder, so the caller's HOME and PATH mean the same to them. */
  isOwn: boolean;
  /** Set for a local scheduler on another machine. */
  elsewhere?: string;
}

export async function jobHostOf(client: Client): Promise<JobHost> {
  if (client.transport.local) return { hostProcesses: true, isOwn: true };
  const info = await client.info();
  if (!info.hostProcesses) return { hostProcesses: false, isOwn: false };
  const isOwn = client.transport.leadsHome?.() ?? false;
  // A scheduler from before `hostname` cannot say, and is given the folder as it was then.
  if (isOwn || (info.hostname ?? hostname()) === hostname()) return { hostProcesses: true, isOwn };
  return { hostProcesses: false, isOwn, elsewhere: info.hostname };
}

/** Whether jobs run on this machine, with its folders. */
export async function runsOnThisMachine(client: Client): Promise<boolean> {
  return (await jobHostOf(client)).hostProcesses;
}
