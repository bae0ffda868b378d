import type { Context } from "../context.ts";
import type { Stored } from "../store/table.ts";
import { BACKFILLS, backfills, isOver } from "./backfill.ts";
import { type Firing, firings, firingsOf } from "./firing.ts";
import { GATES, type Gate, gates } from "./gate.ts";

const PAGE = 100;

/** Deletes, while the budget lasts, the ended firings and backfills from before a time. */
export async function expireFirings(context: Context, before: number): Promise<void> {
  for await (const gate of gates.each(context, GATES, { limit: PAGE })) {
    let after: string | undefined;
    do {
      if (!context.budget.spend()) return;
      const page = await firings.page(context, firingsOf(gate.key.sk), { after, limit: after ? PAGE : 4 });
      const old = page.items.filter(({ value }) => value.scheduledTime < before);
      // An active firing still stands for its run when overlap is judged.
      const done = old.filter(
        ({ value }) => value.closed && value.receivedAt < before && !gate.value.active.includes(value.id),
      );
      if (done.length > 0) await forget(context, gate, done);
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

/** The gate learns first, so that no delivery finds a firing gone and its time still open. */
async function forget(context: Context, gate: Stored<Gate>, done: Stored<Firing>[]): Promise<void> {
  await gates.update(context, gate.key, (read) => {
    const times = [...done.map(({ value }) => value.scheduledTime), ...Object.values(read?.forgotten ?? {})];
    return read && { ...read, forgotten: { from: Math.min(...times), to: Math.max(...times) } };
  });
  await Promise.all(done.map((firing) => firings.deleteIfUnchanged(context, firing)));
}
