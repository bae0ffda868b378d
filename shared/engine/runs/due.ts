import pMap from "p-map";
import { SECOND } from "../../contract/units.ts";
import { dueKey } from "../../ports/keys.ts";
import { Table } from "../../ports/table.ts";
import { dueOf } from "../../rules/runs/decide.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Transition } from "../../rules/runs/transition.ts";
import type { Ticket } from "../../rules/scheduling/ledger.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { startExecution } from "../driver/wake.ts";
import { PARALLEL_WRITES } from "../paging.ts";

/** A hint that a run has to be looked at then, although nothing has happened. The run's own item decides. */
export interface Due extends Ticket {
  at: number;
}

export const dueEntries = new Table<Due>();

/** A little more than the time between two of the reconciler's passes, each of which sets the alarms for this long. */
export const ALARM_HORIZON = 75 * SECOND;

function dueEntryOf(entry: Entry | undefined): Due | undefined {
  const at = entry?.kind === "run" ? dueOf(entry) : undefined;
  return entry?.kind === "run" && at !== undefined ? { id: entry.id, ticket: entry.ticket, at } : undefined;
}

export async function updateDue(context: Context, transitions: Transition[]): Promise<void> {
  const moved = transitions
    .map(({ before, after }) => [dueEntryOf(before), dueEntryOf(after)])
    .map((pair) => pair.map((value) => value && { key: dueKey(value.at, value), value }))
    .filter(([was, is]) => was?.key.sk !== is?.key.sk);
  const added = moved.flatMap(([, is]) => is ?? []);
  await dueEntries.putMany(context, added);
  await dueEntries.deleteMany(
    context,
    moved.flatMap(([was]) => was?.key ?? []),
  );
  await setAlarms(
    context,
    added.map(({ value }) => value.at),
  );
}

export function endOfSecond(at: number): number {
  return Math.ceil(at / SECOND) * SECOND;
}

/** One execution sleeps for each second of the next minute in which anything is due, however much that is. */
export async function setAlarms(context: Context, instants: number[]): Promise<void> {
  const now = context.clock.now();
  const soon = instants.filter((at) => at > now && at <= now + ALARM_HORIZON).sort((a, b) => b - a);
  const bySecond = new Map(soon.map((at) => [endOfSecond(at), at]));
  await pMap(bySecond, ([second, alarm]) => startExecution(context, `due-${second / SECOND}`, { alarm }), {
    concurrency: PARALLEL_WRITES,
  });
  // That second's alarm may have rung already.
  if (instants.some((at) => at <= context.clock.now())) await wakeSoon(context);
}

/** The reconciler cannot invoke itself, so it rings the next second's alarm instead. */
export function wakeSoon(context: Context): Promise<void> {
  if (!context.allowance.background) return continueLater(context, { kind: "due", id: "now" });
  const alarm = endOfSecond(context.clock.now() + 1);
  return startExecution(context, `due-${alarm / SECOND}`, { alarm });
}
