import { isEnded } from "../../contract/schema/status.ts";
import { HOSTED, hostedKey, hostedOf } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Source } from "../../rules/runs/entry-base.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { ABANDONED_AFTER } from "../markers.ts";
import { readRuns } from "../runs/store.ts";

/** Each named user's live hosted runs. A run is listed before it is stored, and struck off after it has ended. */
const listings = new Table<{ id: string; listedAt: number }>();

export async function listHosted(ports: TablePorts, { user, isNamed, hosted }: Source, id: string): Promise<void> {
  if (hosted && isNamed && user) await listings.put(ports, hostedKey(user, id), { id, listedAt: ports.clock.now() });
}

export async function unlistHosted(ports: TablePorts, { user, isNamed, hosted, id }: Source & { id: string }) {
  if (hosted && isNamed && user) await listings.delete(ports, hostedKey(user, id));
}

export async function newestHosted(ports: TablePorts, user: string): Promise<number> {
  const { items } = await listings.page(ports, HOSTED, { prefix: hostedOf(user).prefix, reverse: true, limit: 1 });
  return Number(items[0]?.value.id ?? 0);
}

/** Newest first, and without a user everybody's. On its way it strikes off what a crash has left listed. */
export async function* liveHosted(ports: TablePorts, user?: string): AsyncGenerator<Run> {
  const prefix = user && hostedOf(user).prefix;
  let after: string | undefined;
  do {
    const { items, next } = await listings.page(ports, HOSTED, { prefix, reverse: true, limit: 100, after });
    const runs = await readRuns(
      ports,
      items.map(({ value }) => value.id),
    );
    for (const { key, value } of items) {
      const run = runs.get(value.id);
      if (run && !isEnded(run.status)) yield run;
      else if (run || ports.clock.now() - value.listedAt > ABANDONED_AFTER) await listings.delete(ports, key);
    }
    after = next;
  } while (after);
}

export async function hasLiveHosted(ports: TablePorts, user: string, count: number): Promise<boolean> {
  if ((await listings.all(ports, HOSTED, { prefix: hostedOf(user).prefix })).length < count) return false;
  let live = 0;
  for await (const _ of liveHosted(ports, user)) if (++live >= count) return true;
  return false;
}

export async function tidyHosted(context: Context): Promise<void> {
  for await (const _ of liveHosted(context)) if (!context.allowance.spend()) return;
}
