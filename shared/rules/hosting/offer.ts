import type { HostedReservation } from "../../contract/api/hosted-routes.ts";
import { quote, Refusal, unknownName } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Principal } from "../people/principal.ts";
import { sweepField } from "../spec/sweep.ts";

// What a host takes from an initiator.

/** A member may start any task, as they could without a scheduler of their own. */
export function mayStartTask({ role, tasks = [] }: Principal, task: string): boolean {
  return role !== "peer" || tasks.includes(task);
}

export function requireApproved(principal: Principal, task: string): void {
  if (!mayStartTask(principal, task)) throw unknownName("approved task", task, principal.tasks ?? [], "forbidden");
}

/** The field that keeps a spec from being one job that runs here, once. A parent's rerun would reach it by `after`. */
export function obstacleToHosting(spec: Spec): string | undefined {
  return sweepField(spec) ?? (["steps", "parties", "at", "after"] as const).find((field) => spec[field] !== undefined);
}

export function checkWhole(spec: Spec): void {
  const field = obstacleToHosting(spec) ?? (["task", "caller"] as const).find((each) => spec[each] !== undefined);
  if (field) throw new Refusal(`${field}: a run that comes from a peer cannot have this`);
}

/** Refuses a task that cannot be a party, and parameters that it does not declare. */
export function checkParty({ task, params = {} }: NonNullable<HostedReservation["party"]>, spec: Spec): void {
  const field = obstacleToHosting(spec);
  if (field) throw new Refusal(`task ${quote(task)} has \`${field}\`, so it cannot be a party`);
  const declared = Object.keys(spec.params ?? {});
  const unknown = Object.keys(params).find((param) => !declared.includes(param));
  if (unknown !== undefined)
    throw new Refusal(`task ${quote(task)}: ${unknownName("parameter", unknown, declared).message}`);
}

/** Refuses an edit that would send a hosted run on, or promise a party what its initiator decides. */
export function checkHostedEdit(isParty: boolean, set: Spec): void {
  const field = obstacleToHosting(set);
  if (field) throw new Refusal(`${field}: it is a peer's job, which cannot have this`);
  const retry = (["retries", "retryDelay", "retryMemory", "lostHostRetries"] as const).find(
    (each) => set[each] !== undefined,
  );
  if (isParty && retry) throw new Refusal(`${retry}: it is a peer's party, and only its initiator tries that again`);
}
