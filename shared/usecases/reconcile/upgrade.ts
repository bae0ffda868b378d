import pMap from "p-map";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { PARALLEL_WRITES, RUNS_PER_PAGE } from "../../engine/paging.ts";
import { FORMAT_1_MEMBERS, format1QueueOf } from "../../ports/keys.ts";
import { Table } from "../../ports/table.ts";
import type { PoolId } from "../../rules/scheduling/ledger.ts";
import { reconcileFormat1 } from "./entries.ts";

/**
 * Moves what format 1 listed, as live members and as queued runs, into today's lists. It looks at every pass, since a
 * Lambda of the old release may still have been writing while this one was deployed.
 */
export async function upgradeLists(context: Context, toDispatch: Set<PoolId>): Promise<void> {
  await drain(context, new Table("stateTable"), FORMAT_1_MEMBERS, toDispatch);
  for (const group of await groupNames(context))
    await drain(context, new Table("slotsTable"), format1QueueOf(group), toDispatch);
}

async function drain(
  context: Context,
  table: Table<{ id: string }>,
  partition: string,
  toDispatch: Set<PoolId>,
): Promise<void> {
  while (context.allowance.spend()) {
    const { items, next } = await table.page(context, partition, { limit: RUNS_PER_PAGE });
    await pMap(items, ({ value }) => reconcileFormat1(context, value.id, toDispatch), { concurrency: PARALLEL_WRITES });
    await table.deleteMany(
      context,
      items.map(({ key }) => key),
    );
    if (!next) return;
  }
}
