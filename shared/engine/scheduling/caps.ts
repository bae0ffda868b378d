import pMap from "p-map";
import { CARDS } from "../../contract/protocol.ts";
import type { Ports } from "../../ports/ports.ts";
import { userCapsIn } from "../../rules/money/shares.ts";
import { type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import { groupNames, limitNames } from "../groups/store.ts";
import { readPolicy } from "../money/policy.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { type OpenLedger, readPools, writeLedger } from "./ledger.ts";

/** Copies to each group the names of the caps that cover it. Gives the ledgers of every group, limit and user's cap, and of the cards. */
export async function syncCaps(ports: Ports): Promise<Map<PoolId, OpenLedger>> {
  const [groups, limits, policy] = await Promise.all([groupNames(ports), limitNames(ports), readPolicy(ports)]);
  // Groups before limits, so that a write which rests on an outdated limit fails on the group.
  const shared = [
    ...limits.map((name) => poolId("limit", name)),
    ...userCapsIn(policy).keys(),
    ...(ports.machine?.cards().length ? [CARDS] : []),
  ];
  const pools = new Map([
    ...(await readPools(
      ports,
      groups.map((name) => poolId("group", name)),
    )),
    ...(await readPools(ports, shared)),
  ]);
  const all = [...pools.values()];
  const capsOver = (group: string): string[] =>
    all.filter(({ gpusOf }) => gpusOf?.includes(group)).map(({ name }) => name);
  const outdated = all.filter(
    ({ kind, name, caps = [] }) => kind === "group" && String(caps) !== String(capsOver(name)),
  );
  if (outdated.length === 0) return pools;
  await pMap(outdated, (group) => writeLedger(ports, group, { caps: capsOver(group.name) }), {
    concurrency: PARALLEL_WRITES,
  });
  return syncCaps(ports);
}
