import { backOff } from "../../ports/random.ts";
import { beginAttempt } from "../../rules/runs/attempt.ts";
import { wasWritten } from "../../rules/runs/transition.ts";
import { chooseGrant, type QueueEntry } from "../../rules/slots/choose.ts";
import { isQueuedWith, isSameTicket, isTicketOver, type Ticket, usedOf } from "../../rules/slots/ledger.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { advance, commitRun } from "../runs/commit.ts";
import { type Heads, readHeads } from "./heads.ts";
import { type OpenLedger, readLedger, writeLedger } from "./ledger.ts";
import { release } from "./release.ts";

const MOST_CONFLICTS = 6;

/** Grants slots in these groups until nothing more fits. Any number of dispatchers may run at once. */
export async function dispatch(context: Context, groups: Iterable<string>): Promise<void> {
  const toDispatch = new Set(groups);
  // A set's iterator also visits what is added meanwhile, such as the groups of a limit that was given back.
  for (const group of toDispatch) {
    const finished = await dispatchGroup(context, group, toDispatch);
    toDispatch.delete(group);
    if (!finished) await continueLater(context, { kind: "group", id: group });
  }
}

async function dispatchGroup(context: Context, name: string, toDispatch: Set<string>): Promise<boolean> {
  const begun = new Map<string, QueueEntry>();
  let conflicts = 0;
  // The first round is free: whoever made room always tries to fill it.
  for (let round = 0; conflicts < MOST_CONFLICTS && (round === 0 || context.allowance.spend()); round++) {
    const group = await readLedger(context, "group", name);
    const isClosed = group && (group.paused || usedOf(group) >= group.capacity);
    const heads = isClosed ? NO_HEADS : await readHeads(context, name, group !== undefined, toDispatch);
    if (!heads) continue;
    const choice = group && chooseGrant(group, heads.limits, heads.entries);
    if (!choice) {
      if (begun.size === 0) return true;
      await undoAll(context, begun, toDispatch);
      continue;
    }
    if (Object.keys(choice.head.limits).length > 0) begun.set(choice.head.id, choice.head);
    if (await grant(context, group, heads, choice.head, choice.slots, toDispatch)) {
      begun.delete(choice.head.id);
      conflicts = 0;
    } else if (begun.size === 0) {
      // Whoever wrote the group's ledger or the run in between dispatches after that write, so leave it to them.
      return true;
    } else {
      await backOff(context, conflicts++);
    }
  }
  await undoAll(context, begun, toDispatch);
  return false;
}

const NO_HEADS: Heads = { entries: [], runs: new Map(), limits: new Map() };

/** Takes each limit, then the slots, then tells the run. False means that another writer got in between. */
async function grant(
  context: Context,
  group: OpenLedger,
  { runs, limits }: Heads,
  head: QueueEntry,
  slots: number[],
  toDispatch: Set<string>,
): Promise<boolean> {
  for (const [name, weight] of Object.entries(head.limits).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const limit = limits.get(name);
    if (!limit || !(await hold(context, limit, head, [], weight))) return false;
  }
  if (!(await hold(context, group, head, slots, slots.length))) return false;

  const told = await commitRun(context, runs.get(head.id) ?? head.id, (draft, moment) => {
    if (isQueuedWith(draft, head.ticket)) beginAttempt(draft, slots, moment);
  });
  const isOurs = told !== undefined && wasWritten(told);
  if (isOurs) await context.afterCommit([told], toDispatch);
  if (!isTicketOver(told?.after, head.ticket)) return isOurs;
  for (const freed of await release(context, head.id, head)) toDispatch.add(freed);
  return true;
}

/** A ledger that already lists the ticket counts as done, so any dispatcher can finish another's grant. */
async function hold(
  context: Context,
  ledger: OpenLedger,
  { id, ticket }: Ticket,
  slots: number[],
  weight: number,
): Promise<boolean> {
  if (ledger.holders.some((holder) => isSameTicket(holder, { id, ticket }))) return true;
  const holders = [...ledger.holders, { id, ticket, slots, weight }];
  return (await writeLedger(context, ledger, { holders })) !== undefined;
}

/** Gives back the limits of grants that this dispatcher began and that lost their slot to another run. */
async function undoAll(context: Context, begun: Map<string, QueueEntry>, toDispatch: Set<string>): Promise<void> {
  for (const head of begun.values()) {
    if (!(await endTicket(context, head, toDispatch))) continue;
    for (const freed of await release(context, head.id, head)) toDispatch.add(freed);
  }
  begun.clear();
}

/** Makes sure that a half-made grant can never be finished, unless it already is. Says whether the ticket is over. */
export async function endTicket(context: Context, { id, ticket }: Ticket, toDispatch: Set<string>): Promise<boolean> {
  const run = await advance(
    context,
    id,
    (draft) => {
      if (isQueuedWith(draft, ticket)) draft.ticket++;
    },
    toDispatch,
  );
  return isTicketOver(run, ticket);
}
