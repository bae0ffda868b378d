import { BACKFILLS, firingsOf, OVERLAP_STATES } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import type { OverlapState } from "../../rules/schedules/overlap.ts";
import type { Context } from "../context.ts";
import { backfills, isOver } from "./backfills.ts";
import { type Firing, firings, overlapStates } from "./firing.ts";

const PAGE = 100;

/** Deletes, while the allowance lasts, the ended firings and backfills from before a time. */
export async function expireFirings(context: Context, before: number): Promise<void> {
  for await (const state of overlapStates.each(context, OVERLAP_STATES, { limit: PAGE })) {
    let after: string | undefined;
    do {
      if (!context.allowance.spend()) return;
      const page = await firings.page(context, firingsOf(state.key.sk), { after, limit: after ? PAGE : 4 });
      const old = page.items.filter(({ value }) => value.scheduledTime < before);
      // An active firing still stands for its run when overlap is judged.
      const done = old.filter(
        ({ value }) => value.closed && value.receivedAt < before && !state.value.active.includes(value.id),
      );
      if (done.length > 0) await forget(context, state, done);
      after = old.length === page.items.length ? page.next : undefined;
    } while (after);
  }
  const finished = (await backfills.all(context, BACKFILLS)).filter(
    ({ value }) => isOver(value) && value.createdAt < before,
  );
  await backfills.deleteMany(
    context,
    finished.map(({ key }) => key),
  );
}

/** The overlap state learns first, so that no delivery finds a firing gone and its time still open. */
async function forget(context: Context, state: Stored<OverlapState>, done: Stored<Firing>[]): Promise<void> {
  await overlapStates.update(context, state.key, (read) => {
    const times = [...done.map(({ value }) => value.scheduledTime), ...Object.values(read?.forgotten ?? {})];
    return read && { ...read, forgotten: { from: Math.min(...times), to: Math.max(...times) } };
  });
  await Promise.all(done.map((firing) => firings.deleteIfUnchanged(context, firing)));
}
