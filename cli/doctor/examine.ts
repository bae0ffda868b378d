import type { Finding } from "../../shared/contract/api/health-routes.ts";
import { runCheck } from "../../shared/rules/finding.ts";
import { connect } from "../connect.ts";
import { homeFolder } from "../home.ts";
import { invocation } from "../invocation.ts";
import { checkGpus } from "./gpus.ts";
import { checkDisk, checkHome, checkNode } from "./machine.ts";
import { askScheduler } from "./scheduler.ts";

/** Every finding on the deployment that is named, or else on this machine and its scheduler. */
export async function examine(): Promise<Finding[]> {
  const client = connect();
  const home = homeFolder();
  const node = await runCheck("node", checkNode);
  const { findings, gpus } = await askScheduler(client, home);
  if (!client.transport.local) return [...node, ...findings];
  return [
    ...node,
    ...(await runCheck("home", () => checkHome(home))),
    ...(await runCheck("disk", () => checkDisk(home))),
    ...(await runCheck("gpus", () => checkGpus(invocation().env, gpus ?? undefined))),
    ...findings,
  ];
}
