import { CARDS } from "../../contract/protocol.ts";
import { counted, formatInstant } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readUsers } from "../../engine/people/users.ts";
import { Survey } from "../../engine/scheduling/survey.ts";
import { describeBalance } from "../../rules/money/budget.ts";
import { findUser } from "../../rules/people/principal.ts";
import type { Run } from "../../rules/runs/run.ts";
import { adviceFor } from "../../rules/scheduling/advice.ts";
import { isSameTicket, type Pool, poolId, setBehind, type Ticket, usedOf } from "../../rules/scheduling/ledger.ts";
import { gpusOf, type QueueEntry, queueEntryOf } from "../../rules/scheduling/queue-entry.ts";
import { cardsOf, wishesOf } from "../../rules/scheduling/room.ts";
import type { Snapshot, Waiter } from "../../rules/scheduling/snapshot.ts";
import { placeInLine } from "./place-in-line.ts";
import { overflowClause } from "./why-remote.ts";

const MOST_NAMED = 4;

export interface Queued {
  /** The rest of a sentence that begins with the run. */
  why: string;
  startsBy?: number;
}

/** What a queued run waits for. It asks the dispatcher's own `schedule`, and tries each piece of advice on it first. */
export async function explainQueued(context: Context, run: Run): Promise<Queued> {
  const entry = queueEntryOf(run);
  const survey = new Survey(context);
  await survey.open([poolId("group", entry.group)]);
  const group = survey.pools.get(poolId("group", entry.group));
  if (!group) return { why: `is queued in group ${entry.group}, which has been removed` };
  if (group.paused)
    return {
      why: `waits because group ${group.name} is paused; \`slotwise group resume ${group.name}\` lets it go on`,
    };

  const decision = (await survey.decide(entry)).decisions.find(({ waiter }) => isSameTicket(waiter, entry));
  const bar = decision?.kind === "start" ? undefined : survey.barOf(entry, decision?.waiter.wishesIn !== undefined);
  if (bar) {
    const until = `until ${formatInstant(bar.resetsAt)}, or until an admin raises it`;
    return { why: `waits because the budget ${bar.name} is spent, with ${describeBalance(bar)}; that holds ${until}` };
  }
  const { position, fairShare, first } = await placeInLine(context, survey, entry);
  const opening = `is ${position}`;
  const isBeyondSearch = survey.isBeyondSearch(entry);
  if (!decision || decision.kind === "start") {
    return {
      why: `${opening}, and ${isBeyondSearch ? "is too far back to be tried for a gap yet" : "is about to start"}`,
    };
  }
  const startsBy = survey.mayBePassedOver(entry) ? undefined : decision.startsBy;
  const promise = startsBy === undefined ? "" : `; it starts by ${formatInstant(startsBy)}`;
  if (decision.kind === "preempt") {
    const victims = decision.victims.length > 0 ? runsNamed(decision.victims) : "the runs that were preempted";
    return { why: `waits for ${victims} to stop and make room for it${promise}`, startsBy };
  }
  const snapshot = survey.snapshot();
  const obstacles = decision.short.map((pool) =>
    obstacleIn(context, survey.pools.get(pool), snapshot, decision.waiter, entry),
  );
  if (decision.behind) obstacles.push(keptFor(decision.behind));
  const { maxPriority } = findUser(await readUsers(context), entry.user) ?? {};
  const advice = adviceFor(snapshot, decision, survey.pools, { first, isBeyondSearch, maxPriority });
  const clauses = [
    `${opening}, and ${obstacles.join(", and ")}${promise}`,
    fairShare,
    await overflowClause(context, run, group),
    advice,
  ];
  return { why: clauses.filter(Boolean).join("; "), startsBy };
}

function runsNamed(tickets: Ticket[]): string {
  const named = tickets.slice(0, MOST_NAMED).map(({ id }) => id);
  const more = tickets.length - named.length;
  return `${tickets.length === 1 ? "run" : "runs"} ${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

function keptFor({ id, standsFor }: Waiter): string {
  return standsFor
    ? `the room is kept for the sweep ${id}, whose runs are still being created`
    : `starting it now could delay run ${id}, for which room is kept`;
}

function obstacleIn(
  context: Context,
  pool: Pool | undefined,
  snapshot: Snapshot,
  waiter: Waiter,
  entry: QueueEntry,
): string {
  if (!pool) return "a limit that it needs has been removed";
  if (pool.kind === CARDS) return cardsInTheWay(context, snapshot, waiter, entry);
  const { name, capacity } = pool;
  const holders = pool.holders.filter(({ weight }) => weight > 0);
  const needed = waiter.units[pool.id] ?? 0;
  const held =
    holders.length > 0
      ? `${runsNamed(holders)} ${holders.length === 1 ? "holds" : "hold"} ${usedOf(pool)} of`
      : "earlier runs are about to take";
  if (setBehind(pool.id))
    return `its max-concurrent of ${capacity} is taken${holders.length > 0 ? ` by ${runsNamed(holders)}` : ""}`;
  if (pool.kind === "group") {
    if (needed === 0) return `group ${name} has as many live runs as it can keep track of`;
    if (needed > capacity) return `needs ${counted(needed, "slot")}, but group ${name} now has ${capacity}`;
    return `${needed > 1 ? `needs ${needed} slots, where ` : ""}${held} ${counted(capacity, "slot")}`;
  }
  const cap = pool.kind === "user" ? `the max-gpus of ${name}` : snapshot.caps.has(pool.id) && `the cap ${name}`;
  const what = cap ? `${counted(needed, "GPU")} of ${cap}` : `${needed} of limit ${name}`;
  const share =
    holders.length > 0
      ? `${usedOf(pool)} of ${capacity} is held by ${runsNamed(holders)}`
      : "earlier runs are about to take it";
  return `needs ${what}, ${needed > capacity ? `but its size is ${capacity}` : `but ${share}`}`;
}

function cardsInTheWay({ machine }: Context, snapshot: Snapshot, waiter: Waiter, entry: QueueEntry): string {
  const wishes = wishesOf(snapshot, waiter);
  const fitting = [...new Set(wishes.flat())].sort((a, b) => a - b);
  const cards = machine?.cards().filter(({ index }) => fitting.includes(index)) ?? [];
  const holders = [
    ...snapshot.occupants.filter((occupant) => cardsOf([occupant]).some((card) => fitting.includes(card))),
    ...[...new Set(cards.flatMap(({ takenBy }) => takenBy ?? []))].map((id) => ({ id, ticket: 0 })),
  ];
  const avoided = cards.filter(({ isAvoided }) => isAvoided).map(({ index }) => index);
  const users = [
    ...(holders.length > 0 ? [`${runsNamed(holders)} ${holders.length === 1 ? "is" : "are"} running`] : []),
    ...(avoided.length > 0 ? [`other programs use ${avoided.join(", ")}`] : []),
  ];
  const wanted = waiter.isPinnedBySlot ? Math.max(1, gpusOf(entry)) : wishes.length;
  const which = `${fitting.length === 1 ? "GPU" : "GPUs"} ${fitting.join(", ")}`;
  return `needs ${wanted === fitting.length ? which : `${wanted} of ${which}`}, where ${users.join(" and ") || "earlier runs are about to start"}`;
}
