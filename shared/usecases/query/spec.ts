import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { isSuccess } from "../../contract/schema/status.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { runsOf } from "../../engine/runs/traverse.ts";
import { readPlan } from "../../engine/sets/plans.ts";
import { inputNamesOf } from "../../rules/decisions/reference.ts";
import { isSameUser } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { asItRan } from "../../rules/results/run-results.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { isStep, setsAround } from "../../rules/runs/id.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { indexOf, type Run } from "../../rules/runs/run.ts";
import type { Plan } from "../../rules/sets/plan.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { withInputsAsParams } from "../../rules/spec/carry-inputs.ts";
import { stepSpec } from "../../rules/spec/steps.ts";
import { isSampled, isSeeded } from "../../rules/spec/sweep.ts";

/** A spec that does an entry's work again as a submission of its own, which waits for nothing. */
export async function specToRepeat(context: Context, principal: Principal, id: string): Promise<{ spec: Spec }> {
  const entry = await findEntry(context, id);
  if (entry.hosted) throw new Refusal(`run ${id} is a peer's job. Repeat it at the scheduler that sent it.`);
  const given = entry.kind === "run" ? specOfRun(entry) : await specOfSet(context, entry);
  const { after, when, always, hold, delay, ...spec } = given;
  // Another's HOME and PATH would lead the new run into their files.
  const isOwn = userOf(entry) === principal.user || isSameUser(userOf(entry), principal.user);
  if (spec.caller && !isOwn) spec.caller = { cwd: spec.caller.cwd };
  const takesValues = [id, ...setsAround(id)].some(isStep) && inputNamesOf(spec).length > 0;
  return { spec: takesValues ? withInputsAsParams(spec, await inputsOf(context, entry)) : spec };
}

/** An edit of a run that failed is meant for its next try. */
function specOfRun(run: Run): Spec {
  const { prune, pruneAfter, pruneFactor, at, ...spec } = (isSuccess(run.status) ? asItRan(run) : run).given;
  const wasMoved = run.hasOverflowed || run.overflowedTo === at;
  return { ...spec, at: wasMoved ? undefined : at, index: indexOf(run), seedBase: run.seed };
}

async function specOfSet(context: Context, set: RunSet): Promise<Spec> {
  const plan = await readPlan(context, set.id);
  if (!plan) throw new Refusal(`${set.id} is being cleaned`, "not-found");
  if (set.kind === "pipeline") return withSeedsOfSteps(plan);
  const step = plan.steps[set.path[0] ?? -1];
  const spec = step === undefined ? plan.spec : stepSpec(plan.spec, step);
  return usesSeeds(spec) ? { ...spec, seedBase: spec.seedBase ?? plan.seedBase } : spec;
}

function usesSeeds(spec: Spec): boolean {
  return isSeeded(spec) || isSampled(spec);
}

/** The base goes to the pipeline, where `--seed-base` can replace it. That must not give a seed to a step that had none. */
function withSeedsOfSteps({ spec, steps, seedBase }: Plan): Spec {
  const unseeded = steps.filter((step) => !usesSeeds(stepSpec(spec, step)));
  if (spec.seedBase !== undefined || unseeded.length === steps.length) return spec;
  const kept = unseeded.map((step) => [step, { ...spec.steps?.[step], seed: false }]);
  return { ...spec, seedBase, steps: { ...spec.steps, ...Object.fromEntries(kept) } };
}

/** A sweep's runs all take the same values. */
async function inputsOf(context: Context, entry: Entry): Promise<Record<string, string>> {
  for await (const { run } of runsOf(context, entry)) if (run.inputs) return run.inputs;
  throw new Refusal(`${entry.id} has not taken its values from earlier steps, so it cannot run by itself`, "conflict");
}
