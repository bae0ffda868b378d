import type { ReservationView } from "../../contract/api/views.ts";
import { formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { readRuns } from "../../engine/runs/store.ts";
import { Survey } from "../../engine/scheduling/survey.ts";
import { isQueuedWith, poolId } from "../../rules/scheduling/ledger.ts";
import { gpusOf, queueEntryOf, slotsOf } from "../../rules/scheduling/queue-entry.ts";
import { cardsOf } from "../../rules/scheduling/room.ts";
import { nameOf } from "../../rules/spec/effective.ts";

/** The room that is being kept now, as a dispatcher would find it. */
export async function listReservations(context: Context): Promise<ReservationView[]> {
  const survey = new Survey(context);
  await survey.open((await groupNames(context)).map((name) => poolId("group", name)));
  const { decisions } = await survey.decide();
  const kept = decisions.flatMap((decision) => {
    const { waiter } = decision;
    if (decision.kind === "preempt") return [{ waiter, at: decision.startsBy, cards: cardsOf([decision.seat]) }];
    // One that keeps only a limit keeps no slot or card idle.
    return decision.kind === "wait" && decision.reservation?.pools.includes(waiter.group) ? [decision.reservation] : [];
  });
  const runs = await readRuns(
    context,
    kept.map(({ waiter }) => waiter.id),
  );
  return kept.flatMap(({ waiter, at, cards }) => {
    const run = runs.get(waiter.id);
    if (!run || !isQueuedWith(run, waiter.ticket)) return [];
    const entry = queueEntryOf(run);
    return [
      {
        id: run.id,
        name: nameOf(run.given),
        group: entry.group,
        slots: slotsOf(entry),
        gpus: gpusOf(entry),
        cards,
        at: formatInstant(at),
      },
    ];
  });
}
