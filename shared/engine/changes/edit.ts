import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal, suggestion } from "../../contract/errors.ts";
import { FIXED_FIELDS, type RunEdit } from "../../contract/schema/change.ts";
import { type Spec, specSchema } from "../../contract/schema/spec.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { formatDuration, SECOND } from "../../contract/units.ts";
import { checkUploads } from "../../ports/archives.ts";
import { checkNoNewInputs } from "../../rules/decisions/check.ts";
import { checkHostedEdit } from "../../rules/hosting/offer.ts";
import type { Allotment } from "../../rules/money/policy.ts";
import { peersOf } from "../../rules/peers/check.ts";
import { requireGroupUser } from "../../rules/people/access.ts";
import { checkGpuCap, checkPriority } from "../../rules/people/limits.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { isStep, setsAround } from "../../rules/runs/id.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { type AdmissionContext, checkRunSpec } from "../../rules/spec/check.ts";
import { effectiveSpec } from "../../rules/spec/effective.ts";
import { isMap, mergeSpecs } from "../../rules/spec/merge.ts";
import type { Context } from "../context.ts";
import { readAdmissionContexts } from "../groups/admission-context.ts";
import { allotmentOf } from "../people/users.ts";
import { checkBytes } from "../runs/admit.ts";
import type { SpecEdit } from "./change.ts";

export function checkEditedFields({ set = {}, unset = [] }: RunEdit): void {
  const fields = [...Object.keys(set), ...unset.map((path) => path.split(".", 1)[0] ?? "")];
  if (fields.length === 0) throw new Refusal("there is nothing to edit: give a field to set or unset");
  const known = Object.keys(specSchema.shape);
  for (const field of fields) {
    if (!known.includes(field)) throw new Refusal(`unset: unknown field ${quote(field)}.${suggestion(field, known)}`);
    if (FIXED_FIELDS.includes(field)) throw new Refusal(`${field}: this is fixed at submit. Submit a new run instead.`);
  }
}

/** Removes what a dotted path names. A key may have dots of its own, as in `params.optimizer.lr`. */
function removePath(fields: unknown, path: string): void {
  if (!isMap(fields)) return;
  if (Object.hasOwn(fields, path)) delete fields[path];
  const [first = "", ...rest] = path.split(".");
  if (rest.length > 0 && Object.hasOwn(fields, first)) removePath(fields[first], rest.join("."));
}

export function dropVariables(parts: Spec[], names: string[]): void {
  for (const { env, secrets } of parts) {
    for (const name of names) for (const variables of [env, secrets]) removePath(variables, name);
  }
}

export function editedSpec(given: Spec, { set, unset = [], overridden = [] }: SpecEdit): Spec {
  const kept = structuredClone(given);
  for (const path of unset) removePath(kept, path);
  dropVariables(Object.values(kept.parties ?? {}), overridden);
  return mergeSpecs(kept, set);
}

export type Editor = (run: Run, now: number) => Promise<void>;

/** Edits runs that hold no slot, with the same checks as a submit. The runs of one page share their look-ups. */
export function editorFor(
  context: Context,
  principal: Principal,
  { set = {}, unset = [], overridden }: SpecEdit,
): Editor {
  const lookUps = new Map<string, Promise<AdmissionContext>>();
  const admissionOf = (spec: Spec): Promise<AdmissionContext> => {
    const key = JSON.stringify([groupOf(spec), Object.keys(spec.limits ?? {}), peersOf(spec)]);
    const found = lookUps.get(key) ?? readAdmissionContexts(context, [spec]).then((of) => of(spec));
    lookUps.set(key, found);
    return found;
  };

  const allotments = new Map<string | undefined, Promise<Allotment | undefined>>();
  let uploadChecked: Promise<void> | undefined;

  return async (run, now) => {
    if (run.hosted) checkHostedEdit(run.hosted.party !== undefined, set);
    uploadChecked ??= checkUploads(context, [set]);
    await uploadChecked;
    // A sweep sends one summary, whatever its runs are told.
    const own = run.index === undefined ? set : { ...set, notify: undefined };
    const { hold, ...given } = editedSpec(run.given, { set: own, unset, overridden });
    if ([run.id, ...setsAround(run.id)].some(isStep)) checkNoNewInputs(run.given, given);
    const admission = await admissionOf(given);
    const defaults = groupOf(given) === groupOf(run.given) ? run.defaults : admission.defaults;
    checkBytes("the run's spec", given, bounds.runSpecBytes);
    requireGroupUser(principal, groupOf(given), admission.users);
    checkRunSpec(context.settings, given, { ...admission, defaults });
    // An admin may have given it more than its owner could.
    if ((given.priority ?? 0) > (run.given.priority ?? 0)) checkPriority(principal, given);
    // Its owner may have been added since it was submitted.
    const user = userOf(run);
    if (!allotments.has(user)) allotments.set(user, allotmentOf(context, { user, isNamed: true }));
    checkGpuCap(user, await allotments.get(user), given, defaults);

    // The commit was that of the folder at submit, and says nothing of another.
    if (foldersOf(given) !== foldersOf(run.given)) run.git = undefined;
    if (given.at !== run.given.at) run.hasOverflowed = undefined;
    Object.assign(run, { given, defaults });
    if (run.status === "queued") run.ticket++;
    if (isEnded(run.status)) return;
    run.held = hold ?? (run.held && !unset.includes("hold"));
    if (set.delay !== undefined || unset.includes("delay")) run.notBefore = now + (set.delay ?? 0) * SECOND;
  };
}

function foldersOf({ upload, cwd, caller, parties }: Spec): string {
  const ofJobs = Object.values<Spec>(parties ?? { only: {} }).map((job) => job.cwd ?? cwd ?? caller?.cwd);
  return JSON.stringify(upload ?? [...new Set(ofJobs)]);
}

/** Edits a run that has its slots, or gives the reason why not. Its jobs have been told all else. */
export function editTimeout(run: Run, { set = {}, unset = [] }: RunEdit): string | undefined {
  const attempt = openAttempt(run);
  const isOnlyTimeout = [...Object.keys(set), ...unset].every((field) => field === "timeout");
  const tooLate = `it is already ${run.status}, so the change did not reach it`;
  if (!attempt || attempt.verdict) return tooLate;
  if (run.given.at !== undefined) return `${tooLate} at the peer ${run.given.at}`;
  if (!isOnlyTimeout) return `${tooLate}; only its timeout can still be edited`;
  const given = { ...run.given, timeout: set.timeout };
  if (set.timeout === undefined) removePath(given, "timeout");
  const longest = attempt.longestTimeout ?? Number.POSITIVE_INFINITY;
  if (effectiveSpec(given, run.defaults).timeout > longest) {
    return `its job was submitted with a timeout of ${formatDuration(longest)}, which can be shortened but not raised; requeue it with the group paused, and edit it then`;
  }
  run.given = given;
  return undefined;
}
