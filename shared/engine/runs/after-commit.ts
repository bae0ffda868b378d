import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import { isActive, isEnded } from "../../contract/schema/status.ts";
import { markerKey, unfinishedKey } from "../../ports/keys.ts";
import { type Entry, hasFailedItself } from "../../rules/runs/entry.ts";
import { isStep } from "../../rules/runs/id.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { entriesOf, hasJustEnded, queuedAs, type Transition } from "../../rules/runs/transition.ts";
import type { PoolId } from "../../rules/scheduling/ledger.ts";
import type { QueueEntry } from "../../rules/scheduling/queue-entry.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { wake } from "../driver/wake.ts";
import { unlistHosted } from "../hosting/live.ts";
import { spreadNews } from "../hosting/news.ts";
import { terminateUnwanted } from "../jobs/terminate.ts";
import { markers } from "../markers.ts";
import { chargeEnded } from "../money/charges.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { dispatch } from "../scheduling/dispatch.ts";
import { dequeue, enqueue, poolsAskedBy } from "../scheduling/queue.ts";
import { clearSetLimit, release } from "../scheduling/release.ts";
import { retime } from "../scheduling/sync-holders.ts";
import { expandOrContinueLater, updateSets } from "../sets/expand.ts";
import { blockPipeline } from "../sets/fail-fast.ts";
import { announceEnd } from "./announce.ts";
import { invalidateDownstream, tellChildren } from "./dependents.ts";
import { updateDue } from "./due.ts";
import { mayHaveChildren } from "./edges.ts";
import { narrate } from "./narrate.ts";
import { reviewAgain, waitsForParents } from "./review.ts";

/**
 * Does what follows from writes that have been made. Every part can be repeated, and a write's mark stays until all
 * are done, so a failure here is logged and left to the reconciler. A dispatcher passes its own `toDispatch`, and then
 * dispatches those pools itself.
 */
export async function afterCommit(context: Context, written: Transition[], toDispatch?: Set<string>): Promise<void> {
  const transitions = written.filter(({ after }) => !after.removing);
  if (transitions.length === 0) return;
  for (const transition of transitions) narrate(context, transition);
  const left = new Set<string>();
  const giveUpOn = (some: Transition[], error: unknown): void => {
    for (const { after } of some) left.add(after.id);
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
    await propagate(context, transitions, each, left, toDispatch);
  } catch (error) {
    giveUpOn(transitions, error);
  }
  await spreadNews(context, transitions);
  for (const id of left) await continueLater(context, { kind: "run", id });
}

type Each = (some: Transition[], act: (one: Transition) => Promise<unknown>) => Promise<void>;

async function propagate(
  context: Context,
  transitions: Transition[],
  each: Each,
  left: Set<string>,
  toDispatch: Set<string> | undefined,
): Promise<void> {
  // A failed step has to bar the other steps before its slot can go to one of them.
  const blocked = await pMap(transitions.filter(failsPipeline), ({ after }) => blockPipeline(context, after));
  const pools = toDispatch ?? new Set<string>();
  // Charged first, so that whoever is granted the room sees what it cost.
  await each(transitions, (one) => chargeEnded(context, one).then(() => updateHolder(context, one, pools)));
  await updateQueues(context, transitions, pools);
  await updateDue(context, transitions);
  await updateSets(context, transitions);

  const marksOf = new Map(transitions.map((one) => [one, one.marks ?? []]));
  for (const one of transitions.filter(({ after }) => after.invalidating)) {
    const settled = await invalidateDownstream(context, one.after);
    // Whoever reopens a set leaves the rest to the members that it revives.
    const marks = [...new Set([...(one.marks ?? []), ...(one.after.kind === "run" ? [] : (one.after.marks ?? []))])];
    const hasEnded = settled !== undefined && isEnded(settled.status);
    marksOf.set(one, hasEnded ? [] : marks);
    if (!settled) left.add(one.after.id);
    // An end that came meanwhile was kept quiet until now.
    else if (hasEnded) await afterCommit(context, [{ after: settled, marks }], pools);
  }
  const ended = transitions.filter((one) => hasJustEnded(one) && !one.after.invalidating);
  await each(ended, ({ after }) => clearSetLimit(context, after));
  await each(ended, ({ after }) => unlistHosted(context, after));
  await each(transitions.filter(returnsToParents), ({ after }) => reviewAgain(context, after.id, pools));
  // Children join the queue before the slot is given away, since they may be older than what waits there.
  for (const parent of await mayHaveChildren(context, entriesOf(ended))) {
    if (!(await tellChildren(context, parent, pools))) left.add(parent.id);
  }
  if (!toDispatch) await dispatch(context, pools);

  const isFinished = ({ after }: Transition): boolean => !left.has(after.id);
  await each(ended, (one) => wake(context, one));
  await each(ended.filter(isFinished), async ({ after, isQuiet }) => {
    if (!isQuiet && !(await announceEnd(context, after))) left.add(after.id);
  });
  const submissions = entriesOf(ended.filter(isFinished)).filter(({ path }) => path.length === 0);
  // One batch, since both lists are in one table.
  await markers.deleteMany(context, [
    ...submissions.map(({ id, generation }) => markerKey({ kind: "run", id }, generation)),
    ...transitions
      .filter(isFinished)
      .flatMap((one) => (marksOf.get(one) ?? []).map((mark) => unfinishedKey(one.after.id, mark))),
  ]);
  for (const pipeline of blocked) if (pipeline) await expandOrContinueLater(context, pipeline);
}

/** Until this write the run was stopping or had ended, so word of a parent's end may have passed it by. */
function returnsToParents({ before, after }: Transition): boolean {
  if (!before || after.kind !== "run" || !waitsForParents(after)) return false;
  return isActive(before.status) || before.generation !== after.generation;
}

function failsPipeline(transition: Transition): boolean {
  const { after } = transition;
  return isStep(after.id) && hasJustEnded(transition) && hasFailedItself(after);
}

function asRun(entry: Entry | undefined): Run | undefined {
  return entry?.kind === "run" ? entry : undefined;
}

async function updateHolder(context: Context, { before, after }: Transition, pools: Set<PoolId>): Promise<void> {
  const [earlier, run] = [asRun(before), asRun(after)];
  const attempt = run?.attempts.at(-1);
  if (!attempt || (earlier && !openAttempt(earlier))) return;
  if (attempt.endedAt !== undefined) await release(context, after.id, attempt, pools);
  else if (earlier && run && endsOtherwise(earlier, run)) await retime(context, after.id, attempt, pools);
}

/** A preemptible run that is stopping anyway spares another. One that was preempted is marked already. */
function endsOtherwise(before: Run, after: Run): boolean {
  const beganToStop = before.status !== after.status && after.status === "stopping" && !openAttempt(after)?.requeue?.by;
  if (openAttempt(before)?.isVacated !== openAttempt(after)?.isVacated) return true;
  return before.given.timeout !== after.given.timeout || (beganToStop && after.given.preemptible === true);
}

async function updateQueues(context: Context, transitions: Transition[], pools: Set<PoolId>): Promise<void> {
  const joined: QueueEntry[] = [];
  const gone: QueueEntry[] = [];
  for (const { before, after } of transitions) {
    const [was, is] = [queuedAs(before), queuedAs(after)];
    if (was?.ticket === is?.ticket) continue;
    if (is) joined.push(is);
    if (was) gone.push(was);

    // A run that leaves without its slots may have had a reservation that others waited behind.
    const moved = [is?.isPlaceholder ? undefined : is, isActive(after.status) ? undefined : was];
    for (const entry of moved) for (const pool of entry ? poolsAskedBy(context, entry) : []) pools.add(pool);
  }
  await enqueue(context, joined);
  await dequeue(context, gone);
}
