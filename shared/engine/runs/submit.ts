import { messageOf } from "../../contract/errors.ts";
import type { GitState } from "../../contract/schema/git.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Hosted } from "../../rules/peers/hosted.ts";
import type { Principal } from "../../rules/people/principal.ts";
import type { Origin } from "../../rules/runs/entry-base.ts";
import { barrierOf } from "../../rules/sets/barrier.ts";
import { type Plan, plannedEntry } from "../../rules/sets/plan.ts";
import type { Context } from "../context.ts";
import { listHosted } from "../hosting/live.ts";
import { mark } from "../markers.ts";
import { expandOrContinueLater } from "../sets/expand.ts";
import { storePlan } from "../sets/plans.ts";
import { admit } from "./admit.ts";
import { createEntries } from "./create.ts";
import { claimKey, executionKey, hostedJobKey, readKey, submissionKey } from "./idempotency.ts";
import { drawRunId, isSet, readEntry } from "./store.ts";

export interface SubmitOptions {
  /** An id that the caller has drawn and stored. The run is created unless it exists. */
  id?: string;
  key?: string;
  submittedBy?: string;
  origin?: Origin;
  git?: GitState;
  /** The console execution that will drive the run. */
  driver?: string;
  /** Makes it a peer's job, with that job's name as its key. */
  hosted?: Hosted;
}

/** Creates a run, a sweep or a pipeline, once. When this returns, the submission will be carried to an end. */
export async function submitRun(
  context: Context,
  principal: Principal,
  request: Spec,
  { submittedBy, origin, git, driver, hosted, ...given }: SubmitOptions = {},
): Promise<{ id: string; warnings: string[]; isNew?: boolean }> {
  const fixedKey = driver === undefined ? hosted && hostedJobKey(principal, hosted.key) : executionKey(driver);
  const key = fixedKey ?? (given.key && (await submissionKey(context, principal, given.key, request)));
  // Two tries of one reservation may differ, as in the time that is left.
  const keyed = hosted ? { metadata: { from: hosted.from, run: hosted.run } } : request;
  // A repeat is answered before any check, because the group or the task may have changed since.
  const earlier = key ? await readKey(context, key, keyed) : undefined;
  const knownId = earlier?.id ?? given.id;
  if (knownId && (earlier?.spent || (await readEntry(context, knownId)))) return { id: knownId, warnings: [] };

  const { spec, taskId, steps, defaults, warnings } = await admit(context, principal, request, {
    isScheduled: !!origin,
    isHosted: !!hosted,
  });
  const { user, isNamed } = principal;
  const id = key ? await claimKey(context, key, keyed, { id: knownId, user }) : (knownId ?? (await drawRunId(context)));
  const source = { createdAt: context.clock.now(), taskId, submittedBy, user, isNamed, origin, git, hosted };
  await listHosted(context, source, id);
  let plan: Plan = { id, spec, source, defaults, steps, seedBase: Math.floor(context.random() * 2 ** 30) };
  if (plannedEntry(plan, []).kind !== "run") {
    await mark(context, { kind: "run", id });
    plan = await storePlan(context, plan);
  }
  const entry = {
    ...plannedEntry(plan, []),
    key: key || undefined,
    driver: driver === undefined ? undefined : { name: driver },
  };
  const created = await createEntries(context, [entry], barrierOf(id, []));
  await context.afterCommit(created);

  const stored = created[0]?.stored;
  if (isSet(stored)) {
    await expandOrContinueLater(context, stored).catch((error: unknown) => {
      context.log.warn(`${entry.kind} ${id}: the reconciler takes over: ${messageOf(error)}`, { runId: id });
    });
  }
  return { id, warnings, isNew: created[0]?.isNew };
}
