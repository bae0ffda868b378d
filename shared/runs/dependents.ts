import pMap from "p-map";
import type { Context } from "../context.ts";
import { isEnded } from "../schema/status.ts";
import { type Gate, gateOf } from "../sets/gate.ts";
import { syncSet } from "../sets/sync.ts";
import { PARALLEL_WRITES } from "../sets/walk.ts";
import type { Stored } from "../store/table.ts";
import { type Committed, commit, commitRun, wasWritten } from "./commit.ts";
import { childrenOf } from "./edges.ts";
import { followUp } from "./follow-up.ts";
import { setOf, setsAround } from "./id.ts";
import { review, revive, waitsForParents } from "./review.ts";
import { type Entry, openAttempt, type Rerun, type Run } from "./run.ts";
import { isRun, readEntries, readEntry } from "./store.ts";

type Visit = (child: Stored<Run>, gate: Gate) => Promise<Committed<Run> | undefined>;

/** Visits the children that still need it, and says whether the budget reached to all of them. */
async function visitChildren(
  context: Context,
  parent: string,
  needsVisit: (child: Run) => boolean,
  visit: Visit,
  toDispatch?: Set<string>,
): Promise<boolean> {
  for await (const ids of childrenOf(context, parent)) {
    const found = await readEntries(context, [...ids, ...ids.flatMap(setsAround)]);
    const children = found.filter(isRun).filter(({ value }) => needsVisit(value));
    if (!context.budget.spend(Math.max(1, children.length))) return false;
    const visited = await pMap(children, (child) => visit(child, gateOf(child.value.id, found)), {
      concurrency: PARALLEL_WRITES,
    });
    const transitions = visited.flatMap((each) =>
      each && (wasWritten(each) || each.after.rerun?.spreading) ? [each] : [],
    );
    await followUp(context, transitions, toDispatch);
  }
  return true;
}

/** Lets the children of an ended parent start, or marks them `upstream-failed`. */
export function tellChildren(context: Context, parent: Entry, toDispatch: Set<string>): Promise<boolean> {
  const visit: Visit = (child, gate) => review(context, child, { gate, parent: parent.id });
  return visitChildren(context, parent.id, waitsForParents, visit, toDispatch);
}

/**
 * Carries a rerun to everything downstream, depth first, and only then lets the entry satisfy dependencies again.
 * Otherwise a grandchild could start on the result of a parent that is about to be invalidated.
 * Gives the entry as it then is, or undefined if the budget ran out.
 */
export async function spreadRerun(context: Context, entry: Entry, rerun: Rerun): Promise<Entry | undefined> {
  const reached: string[] = [];
  const isBehind = ({ rerun: own }: Run): boolean =>
    (own?.number ?? 0) < rerun.number || (own?.number === rerun.number && own.spreading === true);
  const visit: Visit = (child, gate) => {
    reached.push(child.value.id);
    return commitRun(context, child, (draft, { now }) => resetChild(context, draft, rerun, gate, now));
  };
  if (!(await visitChildren(context, entry.id, isBehind, visit))) return undefined;

  const set = setOf(entry.id);
  if (set !== undefined && isSetBehind((await readEntry(context, set))?.value, rerun)) {
    await syncSet(context, set, rerun);
    reached.push(set);
  }
  if (
    (await readEntries(context, reached)).some(
      ({ value }) => value.rerun?.number === rerun.number && value.rerun.spreading,
    )
  ) {
    return undefined;
  }
  const done = await commit(context, entry.id, (draft) => {
    if (draft.rerun?.number === rerun.number) draft.rerun.spreading = undefined;
  });
  return done?.after;
}

function isSetBehind(set: Entry | undefined, rerun: Rerun): boolean {
  return (set?.rerun?.number ?? 0) < rerun.number || set?.rerun?.spreading === true;
}

async function resetChild(context: Context, child: Run, rerun: Rerun, gate: Gate, now: number): Promise<void> {
  if ((child.rerun?.number ?? 0) >= rerun.number || gate.removing) return;
  if (!isEnded(child.status)) {
    if (!rerun.force) return;
    if (openAttempt(child)) child.afterStop ??= "restart";
    child.cleared = 0;
    // An earlier rerun that is still spreading from here goes on under the new number.
    child.rerun = { number: rerun.number, force: true, spreading: child.rerun?.spreading };
    return;
  }
  if (!rerun.force && child.status !== "upstream-failed" && !child.endedBy) return;
  child.cleared = 0;
  await revive(context, child, rerun, gate, now);
}
