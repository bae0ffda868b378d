import { Refusal } from "../../contract/errors.ts";
import { isEnded, isFailure, isSuccess } from "../../contract/schema/status.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { hasCountedAttempt, voidResults } from "../../rules/results/run-results.ts";
import { ladderOf } from "../../rules/results/rungs.ts";
import { requeue } from "../../rules/runs/attempt.ts";
import { cancel } from "../../rules/runs/decide.ts";
import type { Rerun } from "../../rules/runs/entry-base.ts";
import { rootOf, setOf } from "../../rules/runs/id.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { liftBars } from "../../rules/sets/barrier.ts";
import { resume } from "../../rules/sets/set.ts";
import type { Context } from "../context.ts";
import { blockerSearch, blockerText, cleanedParents } from "../runs/blockers.ts";
import { commitSet } from "../runs/commit.ts";
import { revive } from "../runs/review.ts";
import { readBarrier, statusOf } from "../runs/store.ts";
import type { Change } from "./change.ts";
import { dropVariables, editorFor, editTimeout } from "./edit.ts";

/**
 * Applies a change to one run, and may be given the same run again. It answers with the reason if it leaves the run
 * alone, and with null if the run is none of its business.
 */
export type Act = (run: Run, now: number) => Promise<string | null | undefined>;

export function actFor(context: Context, principal: Principal, { action, number, selection }: Change): Act {
  switch (action.kind) {
    case "cancel":
      return async (run, now) => {
        if (isEnded(run.status)) return `it has already ended as ${run.status}`;
        cancel(run, principal.user ?? principal.caller, "it was cancelled", now);
        return undefined;
      };
    case "hold":
      return async (run) => {
        if (isEnded(run.status) || openAttempt(run))
          return `it is ${run.status}, and only a run that waits can be held`;
        run.held = true;
        return undefined;
      };
    case "release":
      return async (run) => {
        if (!run.held) return `it is ${run.status}, not held`;
        run.held = false;
        return undefined;
      };
    case "requeue":
      return async (run, now) =>
        requeue(run, { at: now })
          ? undefined
          : `it is ${run.status}, and only a run that is starting or running can be requeued`;
    case "rerun": {
      // An empty edit makes a submit's checks, and its group or a limit may have gone since.
      const check = editorFor(context, principal, {});
      const findBlocker = blockerSearch(context);
      // A run whose parent never succeeded starts only when somebody means that very run.
      const dropsCleaned = action.force || selection.ids !== undefined;
      const request = { number, force: action.force, fresh: action.fresh };
      const toleratorOf = toleratorSearch(context, action.force ? undefined : selection.ids);
      return async (run, now) => {
        const sweep = await toleratorOf(run);
        if (sweep) return `${sweep} had enough good runs without it; rerun that one to try it again`;
        const isCandidate = isFailure(run.status) || (action.force && isSuccess(run.status));
        const refusal = isCandidate ? await refusalOf(check(structuredClone(run), now)) : undefined;
        return refusal ?? rerun(context, run, request, now, { findBlocker, dropsCleaned });
      };
    }
    case "edit": {
      const edit = editorFor(context, principal, action);
      return async (run, now) => {
        if (openAttempt(run)) return editTimeout(run, action);
        return refusalOf(edit(run, now));
      };
    }
    case "inherit":
      return async (run) => {
        if (openAttempt(run) || isSuccess(run.status)) return null;
        const before = JSON.stringify(run.given);
        dropVariables([run.given, ...Object.values(run.given.parties ?? {})], action.names);
        return JSON.stringify(run.given) === before ? null : undefined;
      };
    case "clean":
      return async () => "only a whole submission can be cleaned";
  }
}

/** Finds the sweep that succeeded although this run did not, if only its pipeline is named: all after it would be done again. */
function toleratorSearch(context: Context, ids: string[] = []): (run: Run) => Promise<string | undefined> {
  const named = new Set(ids);
  return async ({ id, status }) => {
    const sweep = setOf(id) ?? "";
    if (!isFailure(status) || !named.has(rootOf(id)) || named.has(sweep) || named.has(id)) return undefined;
    return (await statusOf(context, sweep)) === "succeeded" ? sweep : undefined;
  };
}

export function refusalOf(work: Promise<void>): Promise<string | undefined> {
  return work.then(
    () => undefined,
    (error: unknown) => (error instanceof Refusal ? error.message : Promise.reject(error)),
  );
}

async function rerun(
  context: Context,
  run: Run,
  request: Rerun,
  now: number,
  { findBlocker, dropsCleaned }: { findBlocker: ReturnType<typeof blockerSearch>; dropsCleaned: boolean },
): Promise<string | undefined> {
  if ((run.rerun?.number ?? 0) > request.number) return "a later rerun has reached it already";
  if (openAttempt(run) && request.force) {
    await resumePipeline(context, run, request);
    liftBars(run, await readBarrier(context, run.id), request, now);
    run.afterStop = "restart";
    voidResults(run);
    return undefined;
  }
  // A trial that has yet to start is to compete with those that begin anew, and not with what they reported before.
  if (request.force && !isEnded(run.status) && ladderOf(run.given) && !hasCountedAttempt(run))
    voidResults(run, request.number);
  if (!isEnded(run.status))
    return `it is ${run.status}${openAttempt(run) ? "; `--force` stops it and runs it again" : ""}`;
  if (isSuccess(run.status) && !request.force)
    return `it ${run.status === "skipped" ? "was skipped" : "succeeded"}; \`--force\` runs it again`;

  const barrier = { ...(await readBarrier(context, run.id)), failure: undefined };
  if (barrier.removing) return "it is being cleaned";
  const cleaned = await cleanedParents(context, run);
  if (cleaned.length > 0 && !dropsCleaned)
    return `${cleaned[0]}, which it comes after, no longer exists; a rerun by its id starts it all the same`;
  const revived = { ...run, after: run.after.filter((id) => !cleaned.includes(id)) };
  const obstacle = await revive(context, revived, request, barrier, now);
  if (obstacle) {
    const blocker = await findBlocker(run);
    return blocker ? `${blockerText(blocker)}; rerun that one` : obstacle;
  }
  Object.assign(run, revived);
  // It may have failed again at once, for another value that is missing.
  if (!isFailure(run.status)) await resumePipeline(context, run, request);
  return undefined;
}

/** Lifts a failed step's bar before anything is revived. */
async function resumePipeline(context: Context, run: Run, { number, fresh }: Rerun): Promise<void> {
  if (run.path.length === 0) return;
  await commitSet(context, rootOf(run.id), (pipeline, { now }) => {
    if (pipeline.failFast && (pipeline.resumed?.number ?? 0) < number) resume(pipeline, number, now, fresh);
  });
}
