import { hostname } from "node:os";
import { type Client, type ClientOptions, createClient } from "../client/index.ts";
import { tokenVariableAtHome } from "../client/token.ts";
import { parseAddress } from "../client/transport.ts";
import { Refusal } from "../shared/contract/errors.ts";
import { chosenScheduler } from "./contexts/choice.ts";
import type { Context } from "./contexts/store.ts";
import { readTokenFile } from "./contexts/token-file.ts";
import { readCertificates } from "./files/read-certificates.ts";
import { homeFolder } from "./home.ts";
import { invocation } from "./invocation.ts";
import { note, warn } from "./output.ts";

/** A client of the scheduler that the command is for. */
export function connect(): Client {
  const { url, context } = chosenScheduler();
  let told = false;
  const onChangeProgress = () => {
    if (!told) note("Working through the runs. The change goes on even if you stop waiting for it.");
    told = true;
  };
  const [{ env }, home] = [invocation(), homeFolder()];
  const options = context ? optionsOf(context) : { url, env, token: url ? undefined : tokenVariableAtHome(home, env) };
  const client = createClient({ ...options, home, onChangeProgress });
  if (client.transport.hasToken) invocation().tokenSource = context?.tokenFile ?? "SLOTWISE_TOKEN";
  else if (context && parseAddress(context.url).protocol === "http:" && !client.transport.leadsHome?.()) {
    throw new Refusal(`the context ${context.name} has no token. Add it again, with --token-file.`);
  }
  return client;
}

function optionsOf({ name, url, tokenFile, caFile, ssh }: Context): ClientOptions {
  const { ended = AbortSignal.abort(), env: all } = invocation();
  const { SLOTWISE_TOKEN, ...env } = all;
  if (SLOTWISE_TOKEN && !env.SLOTWISE_URL) warn(`SLOTWISE_TOKEN is not used with the context ${name}.`);
  const [base, token] = [parseAddress(url), tokenFile && readTokenFile(tokenFile)];
  const ca = caFile && readCertificates(caFile);
  if (ssh === undefined) return { url, token, ca, env };
  return {
    url,
    token,
    ca,
    env,
    tunnel: import("./ssh/agent.ts").then(({ sshAgent }) => sshAgent(ssh, base, env, ended)),
  };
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
  // Two machines can have one name, such as `ubuntu`.
  const ssh = chosenScheduler().context?.ssh;
  if (ssh !== undefined) return { hostProcesses: false, isOwn: false, elsewhere: ssh };
  const isOwn = client.transport.leadsHome?.() ?? false;
  // A scheduler from before `hostname` cannot say, and is given the folder as it was then.
  if (isOwn || (info.hostname ?? hostname()) === hostname()) return { hostProcesses: true, isOwn };
  return { hostProcesses: false, isOwn, elsewhere: info.hostname };
}

/** Whether jobs run on this machine, with its folders. */
export async function runsOnThisMachine(client: Client): Promise<boolean> {
  return (await jobHostOf(client)).hostProcesses;
}
