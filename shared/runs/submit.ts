import type { Preview } from "../api/views.ts";
import type { Context } from "../context.ts";
import { messageOf } from "../errors.ts";
import type { Upcoming } from "../groups/surroundings.ts";
import type { Spec } from "../schema/spec.ts";
import { gateOf } from "../sets/gate.ts";
import { groupOf, type Plan, plannedEntry, storePlan } from "../sets/plan.ts";
import { walkOrHandOver } from "../sets/walk.ts";
import { effectiveSpec } from "../spec/effective.ts";
import { mark } from "../store/markers.ts";
import { admit } from "./admit.ts";
import { createEntries } from "./create.ts";
import type { Origin } from "./entry.ts";
import { followUp } from "./follow-up.ts";
import { drawRunId } from "./id.ts";
import { claimKey, executionKey, readKey, userKey } from "./keys.ts";
import { isSet, readEntry } from "./store.ts";

export interface SubmitOptions {
  /** An id that the caller has drawn and stored. The run is created unless it exists. */
  id?: string;
  key?: string;
  submittedBy?: string;
  origin?: Origin;
  /** The console execution that will drive the run. */
  driver?: string;
}

/** Creates a run, a sweep or a pipeline, once. When this returns, the submission will be carried to an end. */
export async function submitRun(
  context: Context,
  request: Spec,
  { submittedBy, origin, driver, ...given }: SubmitOptions = {},
): Promise<{ id: string; warnings: string[] }> {
  const key = driver === undefined ? given.key && userKey(given.key) : executionKey(driver);
  // A repeat is answered before any check, because the group or the task may have changed since.
  const earlier = key ? await readKey(context, key, request) : undefined;
  const knownId = earlier?.id ?? given.id;
  if (knownId && (earlier?.spent || (await readEntry(context, knownId)))) return { id: knownId, warnings: [] };

  const { spec, taskId, steps, defaults, warnings } = await admit(context, request);
  const id = key ? await claimKey(context, key, request, knownId) : (knownId ?? (await drawRunId(context)));
  const source = { createdAt: context.clock.now(), taskId, submittedBy, origin };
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
  const created = await createEntries(context, [entry], gateOf(id, []));
  await followUp(context, created);

  const stored = created[0]?.stored;
  if (isSet(stored)) {
    await walkOrHandOver(context, stored).catch((error: unknown) => {
      context.log.warn(`${entry.kind} ${id}: the reconciler takes over: ${messageOf(error)}`, { runId: id });
    });
  }
  return { id, warnings };
}

/** Makes every check that a submit makes, and stores nothing. */
export async function previewRun(context: Context, request: Spec, upcoming?: Upcoming): Promise<Preview> {
  const { spec, defaults, runs, warnings } = await admit(context, request, upcoming);
  return { spec: spec.steps ? spec : effectiveSpec(spec, defaults[groupOf(spec)] ?? {}), runs, warnings };
}
