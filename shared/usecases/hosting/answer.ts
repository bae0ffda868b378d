import pMap from "p-map";
import type { HostedView, hostedRoutes } from "../../contract/api/hosted-routes.ts";
import type { RouteResponse } from "../../contract/api/route.ts";
import { PEER_PROTOCOL } from "../../contract/schema/peer.ts";
import type { Context } from "../../engine/context.ts";
import { findHosted } from "../../engine/hosting/record.ts";
import { PARALLEL_WRITES } from "../../engine/paging.ts";
import { ownId } from "../../ports/peers/directory.ts";
import type { Report } from "../../rules/hosting/view.ts";
import type { Principal } from "../../rules/people/principal.ts";

export async function greet(
  context: Context,
  { user, role = "peer", tasks = [] }: Principal,
): Promise<RouteResponse<typeof hostedRoutes.greet>> {
  const id = await ownId(context);
  const now = context.clock.now();
  return { id, protocol: PEER_PROTOCOL, now, user: user ?? null, role, tasks: role === "peer" ? tasks : null };
}

export function noSuchJob({ clock }: Context, key: string, phase: "unknown" | "no-room" | "needs-upload"): HostedView {
  return { key, phase, isStarted: false, now: clock.now(), usage: [] };
}

export function viewFor({ clock }: Context, { role }: Principal, key: string, report: Report): HostedView {
  const { plainReason, ending, ...rest } = report;
  const told = ending && role === "peer" ? { ...ending, reason: plainReason } : ending;
  return { key, now: clock.now(), ...rest, ending: told };
}

export async function showHosted(context: Context, principal: Principal, key: string): Promise<HostedView> {
  const found = await findHosted(context, principal, key);
  return found ? viewFor(context, principal, key, found.record.report) : noSuchJob(context, key, "unknown");
}

export function pullHosted(context: Context, principal: Principal, keys: string[]): Promise<HostedView[]> {
  return pMap(keys, (key) => showHosted(context, principal, key), { concurrency: PARALLEL_WRITES });
}
