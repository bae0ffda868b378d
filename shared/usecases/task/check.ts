import type { Spec } from "../../contract/schema/spec.ts";
import type { Context } from "../../engine/context.ts";
import type { Upcoming } from "../../engine/groups/admission-context.ts";
import { paramsNamedBy } from "../../rules/decisions/reference.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { previewRun } from "../submit.ts";

/** Refuses a spec that could not run, except for parameters that a schedule, resolver or command line may yet give. */
export async function checkRunnable(
  context: Context,
  principal: Principal,
  spec: Spec,
  upcoming?: Upcoming,
): Promise<void> {
  const used = [...JSON.stringify(spec).matchAll(/\{\{param\.([A-Za-z_][\w./-]*)\}\}/g)].map(([, name = ""]) => name);
  used.push(...Object.values(spec.steps ?? {}).flatMap(paramsNamedBy));
  const swept = [spec, ...Object.values(spec.steps ?? {})].flatMap(({ sweep }) => Object.keys(sweep ?? {}));
  const standIns = Object.fromEntries(used.filter((name) => !swept.includes(name)).map((name) => [name, "0"]));
  await previewRun(context, principal, { ...spec, params: { ...standIns, ...spec.params } }, upcoming);
}
