import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { checkUploads } from "../../ports/archives.ts";
import { checkDecisions } from "../../rules/decisions/check.ts";
import { peersOf } from "../../rules/peers/check.ts";
import { isSameUser, requireGroupUser, requireRole } from "../../rules/people/access.ts";
import { checkGpuCap, checkPriority } from "../../rules/people/limits.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { checkPruning } from "../../rules/results/rungs.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { checkRunSpec, within } from "../../rules/spec/check.ts";
import { habitWarnings } from "../../rules/spec/habits.ts";
import { mergeSpecs } from "../../rules/spec/merge.ts";
import { checkCopies } from "../../rules/spec/size.ts";
import { orderSteps, stepSpec } from "../../rules/spec/steps.ts";
import { isSweep, largestMember, sweepSize } from "../../rules/spec/sweep.ts";
import { checkSweep, sweepWarnings } from "../../rules/spec/sweep-check.ts";
import type { Context } from "../context.ts";
import { readAdmissionContexts, type Upcoming } from "../groups/admission-context.ts";
import { actAs, allotmentOf } from "../people/users.ts";
import { findTask } from "../tasks/find.ts";
import type { Task } from "../tasks/task.ts";
import { findEntries } from "./find.ts";

/** A spec that has passed every check, with its task laid under it. */
export interface Admitted {
  spec: Spec;
  taskId?: string;
  steps: string[];
  defaults: Record<string, GroupDefaults>;
  runs: number;
  warnings: string[];
}

/** Checks a whole submission before anything of it is stored. */
export async function admit(
  context: Context,
  principal: Principal,
  { task: taskName, ...request }: Spec,
  { upcoming, isScheduled, isHosted }: { upcoming?: Upcoming; isScheduled?: boolean; isHosted?: boolean } = {},
): Promise<Admitted> {
  requireRole(principal, isHosted ? "peer" : "member", "submitting");
  const task = taskName === undefined ? undefined : await findTask(context, taskName);
  const fromTask =
    task &&
    mergeSpecs({ name: task.name, project: task.project }, task.tags.length > 0 ? { tags: task.tags } : {}, task.spec);
  const spec = mergeSpecs(fromTask, request);
  checkBytes("the spec", spec, bounds.specBytes);
  const steps = spec.steps ? orderSteps(spec) : [];
  checkCopies(spec);
  if (!spec.steps && spec.failFast !== undefined) throw new Refusal("failFast: only a pipeline has it. Give `steps`.");

  const parts = spec.steps
    ? steps.map((step) => ({ part: `steps.${step}`, spec: stepSpec(spec, step) }))
    : [{ part: undefined, spec }];
  const runs = parts.reduce((sum, each) => sum + within(each.part, () => sweepSize(each.spec)), 0);
  if (runs > bounds.runsPerSubmission) {
    throw new Refusal(
      `this would make ${runs} runs, and one submission makes at most ${bounds.runsPerSubmission}`,
      "too-large",
    );
  }
  const federated = parts.filter(({ spec: part }) => part.at === undefined && peersOf(part).length > 0);
  if (federated.reduce((sum, each) => sum + sweepSize(each.spec), 0) > bounds.federatedRunsPerSubmission) {
    const most = bounds.federatedRunsPerSubmission;
    throw new Refusal(`one submission makes at most ${most} runs with parties at peers`, "too-large");
  }
  const waits = parts.reduce(
    (sum, each) => sum + sweepSize(each.spec) * (each.spec.after ?? spec.after ?? []).length,
    0,
  );
  if (waits > bounds.dependencies) {
    throw new Refusal(
      `after: its runs would have ${waits} dependencies in all, and the most is ${bounds.dependencies}`,
      "too-large",
    );
  }
  checkDecisions(context.settings, spec, steps);
  const admissionOf = await readAdmissionContexts(
    context,
    parts.map((each) => each.spec),
    upcoming,
  );
  const allotment = await allotmentOf(context, principal);
  const defaults = new Map<string, GroupDefaults>();
  for (const each of parts) {
    const { after, ...largest } = isSweep(each.spec) ? largestMember(each.spec) : each.spec;
    within(each.part, () => {
      checkSweep(each.spec);
      checkPruning(each.spec, isSweep(each.spec));
      checkBytes("one run's spec", largest, bounds.runSpecBytes);
      const admission = admissionOf(largest);
      // An admin has chosen a peer's group for it.
      if (principal.role !== "peer") requireGroupUser(principal, groupOf(largest), admission.users);
      checkRunSpec(context.settings, largest, admission);
      checkPriority(principal, largest);
      checkGpuCap(principal.user, allotment, largest, admission.defaults);
    });
    defaults.set(groupOf(largest), admissionOf(largest).defaults);
  }
  if (task && isScheduled) {
    for (const { spec: part } of parts) await checkTaskAuthor(context, task, groupOf(part), admissionOf(part).users);
  }
  await checkAfter(context, spec.after ?? []);
  await checkUploads(context, [spec, ...Object.values(spec.steps ?? {})]);
  const warnings = [...new Set(parts.flatMap((each) => sweepWarnings(each.spec))), ...habitWarnings(spec)];
  return { spec, taskId: task?.id, steps, defaults: Object.fromEntries(defaults), runs, warnings };
}

export function checkBytes(what: string, spec: Spec, most: number): void {
  const bytes = Buffer.byteLength(JSON.stringify(spec));
  if (bytes > most) throw new Refusal(`${what} takes ${bytes} bytes, over the size limit of ${most}`, "too-large");
}

/** A schedule may pick anybody's task, by a tag for one, and must not carry it into a group that is closed to them. */
async function checkTaskAuthor(context: Context, { id, author }: Task, group: string, users?: string[]): Promise<void> {
  if (!users || users.some((user) => isSameUser(user, author?.user))) return;
  const principal = await actAs(context, author);
  within(`task ${id}`, () => requireGroupUser(principal, group, users));
}

async function checkAfter(context: Context, parents: string[]): Promise<void> {
  try {
    await findEntries(context, parents);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`after: ${error.message}`) : error;
  }
}
