import { Refusal } from "../../contract/errors.ts";
import type { GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { counted } from "../../contract/units.ts";
import type { Allotment } from "../money/policy.ts";
import { gpusNeeded, workersOf } from "../spec/effective.ts";
import type { Principal } from "./principal.ts";

export function checkPriority({ user, maxPriority }: Principal, { priority = 0 }: Spec): void {
  if (maxPriority === undefined || priority <= maxPriority) return;
  throw new Refusal(
    `priority: ${priority} is over the max-priority of ${user}, ${maxPriority}. Raising that needs the role admin.`,
    "forbidden",
  );
}

/** Refuses a run that could never start under its owner's cap. */
export function checkGpuCap(
  user: string | undefined,
  { maxGpus }: Allotment = {},
  given: Spec,
  defaults: GroupDefaults,
): void {
  if (maxGpus === undefined) return;
  const gpus = gpusNeeded(workersOf(given, defaults));
  if (gpus <= maxGpus) return;
  throw new Refusal(
    `gpus: the run needs ${counted(gpus, "GPU")}, but the max-gpus of ${user} is ${maxGpus}. Raising that needs the role admin.`,
    "forbidden",
  );
}
