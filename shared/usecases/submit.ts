import type { Preview } from "../contract/api/views.ts";
import type { Spec } from "../contract/schema/spec.ts";
import type { ComputeClass } from "../contract/settings.ts";
import type { Context } from "../engine/context.ts";
import type { Upcoming } from "../engine/groups/admission-context.ts";
import { type Admitted, admit } from "../engine/runs/admit.ts";
import type { Principal } from "../rules/people/principal.ts";
import { groupOf } from "../rules/sets/plan.ts";
import { effectiveSpec, isHere, workersOf } from "../rules/spec/effective.ts";
import { place } from "../rules/spec/placement.ts";
import { stepSpec } from "../rules/spec/steps.ts";

/** For a dry run, before which nothing is sent: every archive counts as stored. */
export function assumingUploads(context: Context): Context {
  return { ...context, s3: { ...context.s3, headObject: async () => ({}) } };
}

/** Makes every check that a submit makes, and stores nothing. */
export async function previewRun(
  context: Context,
  principal: Principal,
  request: Spec,
  upcoming?: Upcoming,
): Promise<Preview> {
  const admitted = await admit(context, principal, request, { upcoming });
  const { spec, defaults, runs, warnings } = admitted;
  const { classes, hostProcesses } = context.settings;
  return {
    spec: spec.steps ? spec : effectiveSpec(spec, defaults[groupOf(spec)] ?? {}),
    runs,
    warnings,
    ...(!hostProcesses && { placements: placementsOf(classes, admitted) }),
  };
}

function placementsOf(classes: ComputeClass[], { spec, steps, defaults }: Admitted): Preview["placements"] {
  const parts = spec.steps
    ? steps.map((step) => ({ step, given: stepSpec(spec, step) }))
    : [{ step: undefined, given: spec }];
  return parts.flatMap(({ step, given }) =>
    workersOf(given, defaults[groupOf(given)] ?? {})
      .filter((worker) => worker.rank === 0 && isHere(worker))
      .map(({ party, replicas, spec: job }) => {
        const { className, instanceType = null, spot, hourlyCeiling } = place(classes, job, job.spot ?? false);
        const part = [step, party].filter(Boolean).join(".") || null;
        return { part, className, instanceType, hosts: replicas * (job.nodes ?? 1), spot, hourlyPrice: hourlyCeiling };
      }),
  );
}
