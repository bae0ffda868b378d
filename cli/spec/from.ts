import type { Client, Spec } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { mergeSpecs } from "../../shared/rules/spec/merge.ts";
import type { JobHost } from "../connect.ts";
import { needingUpdate } from "../older-scheduler.ts";
import { callerVariables } from "./caller.ts";

/** The spec that `run --from` starts with. It keeps its folder, and another user's gets the caller's own variables. */
export async function earlierSpec(client: Client, id: string, { isOwn }: JobHost): Promise<Spec> {
  const spec = await needingUpdate("--from", client.runs.spec(id));
  if (!spec.caller || spec.caller.env || !isOwn) return spec;
  return { ...spec, caller: { ...spec.caller, env: callerVariables() } };
}

export function layOverEarlier(earlier: Spec, typed: Spec): Spec {
  if (typed.task !== undefined) throw new Refusal("give either --from or --task, not both");
  return mergeSpecs(earlier, typed);
}
