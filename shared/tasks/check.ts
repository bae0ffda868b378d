import type { Context } from "../context.ts";
import { previewRun } from "../runs/submit.ts";
import type { Spec } from "../schema/spec.ts";

/** Groups and limits that are about to be applied. */
export type Upcoming = Parameters<typeof previewRun>[2];

/** Refuses a spec that could not run, except for parameters that a schedule, resolver or command line may yet give. */
export async function checkRunnable(context: Context, spec: Spec, upcoming?: Upcoming): Promise<void> {
  const used = [...JSON.stringify(spec).matchAll(/\{\{param\.([A-Za-z_][\w./-]*)\}\}/g)].map(([, name = ""]) => name);
  const swept = [spec, ...Object.values(spec.steps ?? {})].flatMap(({ sweep }) => Object.keys(sweep ?? {}));
  const standIns = Object.fromEntries(used.filter((name) => !swept.includes(name)).map((name) => [name, "0"]));
  await previewRun(context, { ...spec, params: { ...standIns, ...spec.params } }, upcoming);
}
