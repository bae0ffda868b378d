import type { Preview } from "../contract/api/views.ts";
import type { Spec } from "../contract/schema/spec.ts";
import type { Context } from "../engine/context.ts";
import type { Upcoming } from "../engine/groups/admission-context.ts";
import { admit } from "../engine/runs/admit.ts";
import { groupOf } from "../rules/sets/plan.ts";
import { effectiveSpec } from "../rules/spec/effective.ts";

/** For a dry run, before which nothing is sent: every archive counts as stored. */
export function assumingUploads(context: Context): Context {
  return { ...context, s3: { ...context.s3, headObject: async () => ({}) } };
}

/** Makes every check that a submit makes, and stores nothing. */
export async function previewRun(context: Context, request: Spec, upcoming?: Upcoming): Promise<Preview> {
  const { spec, defaults, runs, warnings } = await admit(context, request, upcoming);
  return { spec: spec.steps ? spec : effectiveSpec(spec, defaults[groupOf(spec)] ?? {}), runs, warnings };
}
