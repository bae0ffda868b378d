import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { markerKey } from "../../ports/keys.ts";
import { type Entry, hasFailedItself } from "../../rules/runs/entry.ts";
import { isStep, setOf } from "../../rules/runs/id.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { hasJustEnded, type Transition } from "../../rules/runs/transition.ts";
import { talliedStatus } from "../../rules/sets/status.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { wake } from "../driver/wake.ts";
import { terminateUnwanted } from "../jobs/terminate.ts";
import { markers } from "../markers.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { expandOrContinueLater, syncSet } from "../sets/expand.ts";
import { blockPipeline } from "../sets/fail-fast.ts";
import { recordStatuses } from "../sets/tally.ts";
import { dispatch } from "../slots/dispatch.ts";
import { queueEntries, queueEntryOf } from "../slots/queue.ts";
import { clearSetLimit, release } from "../slots/release.ts";
import { announceEnd } from "./announce.ts";
import { invalidateDownstream, tellChildren } from "./dependents.ts";
import { mayHaveChildren } from "./edges.ts";
import { narrate } from "./narrate.ts";

/**
 * Does what follows from writes that have been made. Every part can be repeated, and an entry's marker stays until all
 * are done, so a failure here is logged and left to the reconciler. A dispatcher passes its own `toDispatch`, and then
 * dispatches those groups itself.
 */
export async function afterCommit(context: Context, written: Transition[], toDispatch?: Set<string>): Promise<void> {
  const transitions = written.filter(({ after }) => !after.removing);
  if (transitions.length === 0) return;
  for (const transition of transitions) narrate(context, transition);
  const unfinished = new Set<string>();
  const giveUpOn = (some: Transition[], error: unknown): void => {
    for (const { after } of some) unfinished.add(after.id);
    context.log.warn(`run ${some[0]?.after.id}: the reconciler takes over: ${messageOf(error)}`, {
      runId: some[0]?.after.id,
    });
  };
  const each: Each = async (some, act) => {
    await pMap(some, (one) => act(one).catch((error) => giveUpOn([one], error)), { concurrency: PARALLEL_WRITES });
  };

  const live = transitions.filter(({ after }) => !isEnded(after.status));
  await each(live, (one) => Promise.all([terminateUnwanted(context, one), wake(context, one)]));
  try {
    await propagate(context, transitions, each, unfinished, toDispatch);
  } catch (error) {
    giveUpOn(transitions, error);
  }
  for (const id of unfinished) await continueLater(context, { kind: "run", id });
}

type Each = (some: Transition[], act: (one: Transition) => Promise<unknown>) => Promise<void>;

async function propagate(
  context: Context,
  transitions: Transition[],
  each: Each,
  unfinished: Set<string>,
  toDispatch: Set<string> | undefined,
): Promise<void> {
  // A failed step has to bar the other steps before its slot can go to one of them.
  const blocked = await pMap(transitions.filter(failsPipeline), ({ after }) => blockPipeline(context, after));
  const groups = toDispatch ?? new Set<string>();
  await each(transitions, (one) => releaseSlots(context, one, groups));
  await updateQueues(context, transitions, groups);
  await updateSets(context, transitions);

  for (const { after } of transitions.filter((one) => one.after.invalidating)) {
    const spread = await invalidateDownstream(context, after);
    if (!spread) unfinished.add(after.id);
    // An end that came meanwhile was kept quiet until now.
    else if (isEnded(spread.status)) await afterCommit(context, [{ after: spread }], groups);
  }
  const ended = transitions.filter((one) => hasJustEnded(one) && !one.after.invalidating);
  await each(ended, ({ after }) => clearSetLimit(context, after));
  // Children join the queue before the slot is given away, since they may be older than what waits there.
  for (const parent of await mayHaveChildren(context, entriesOf(ended))) {
    if (!(await tellChildren(context, parent, groups))) unfinished.add(parent.id);
  }
  if (!toDispatch) await dispatch(context, groups);

  const isFinished = ({ after }: Transition): boolean => !unfinished.has(after.id);
  await each(ended, (one) => wake(context, one));
  await each(ended.filter(isFinished), async ({ after }) => {
    if (!(await announceEnd(context, after))) unfinished.add(after.id);
  });
  await markers.deleteMany(
    context,
    entriesOf(ended.filter(isFinished)).map(({ id, generation }) => markerKey({ kind: "run", id }, generation)),
  );
  for (const pipeline of blocked) if (pipeline) await expandOrContinueLater(context, pipeline);
}

function entriesOf(transitions: Transition[]): Entry[] {
  return transitions.map(({ after }) => after);
}

function failsPipeline(transition: Transition): boolean {
  const { after } = transition;
  return isStep(after.id) && hasJustEnded(transition) && hasFailedItself(after);
}

function asRun(entry: Entry | undefined): Run | undefined {
  return entry?.kind === "run" ? entry : undefined;
}

async function releaseSlots(context: Context, { before, after }: Transition, groups: Set<string>): Promise<void> {
  const attempt = asRun(after)?.attempts.at(-1);
  const earlier = asRun(before);
  if (attempt?.endedAt === undefined || (earlier && !openAttempt(earlier))) return;
  for (const group of await release(context, after.id, attempt)) groups.add(group);
}

async function updateQueues(context: Context, transitions: Transition[], groups: Set<string>): Promise<void> {
  const queuedAs = (entry: Entry | undefined): Run | undefined =>
    entry?.status === "queued" ? asRun(entry) : undefined;
  const joined: ReturnType<typeof queueEntryOf>[] = [];
  const left: ReturnType<typeof queueEntryOf>[] = [];
  for (const { before, after } of transitions) {
    const [was, is] = [queuedAs(before), queuedAs(after)];
    if (was?.ticket === is?.ticket) continue;
    if (is) joined.push(queueEntryOf(is));
    if (was) left.push(queueEntryOf(was));
  }
  await queueEntries.putMany(context, joined);
  await queueEntries.deleteMany(
    context,
    left.map(({ key }) => key),
  );
  // A run that leaves may have been the head that others waited behind.
  for (const { value } of [...joined, ...left]) groups.add(value.group);
}

async function updateSets(context: Context, transitions: Transition[]): Promise<void> {
  const bySet = new Map<string, Transition[]>();
  for (const transition of transitions) {
    const { before, after } = transition;
    const set = setOf(after.id);
    if (set === undefined || (before && talliedStatus(before) === talliedStatus(after) && !after.invalidating))
      continue;
    bySet.set(set, [...(bySet.get(set) ?? []), transition]);
  }
  for (const [set, members] of bySet) {
    const mightHaveEnded = await recordStatuses(context, set, entriesOf(members));
    const revived = entriesOf(members).filter(({ invalidating }) => invalidating);
    if (mightHaveEnded || revived.length > 0) await syncSet(context, set, revived);
  }
}
