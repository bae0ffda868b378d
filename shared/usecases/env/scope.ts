import { Refusal, unknownName } from "../../contract/errors.ts";
import type { EnvironmentScope } from "../../contract/schema/environment.ts";
import type { Run } from "../../rules/runs/run.ts";

export function checkScope({ run, party, group, slot, all }: EnvironmentScope): void {
  if ([run, group, all || undefined].filter((given) => given !== undefined).length !== 1) {
    throw new Refusal("give exactly one of `run`, `group` and `all`");
  }
  if (slot !== undefined && group === undefined) throw new Refusal("slot: it goes with `group`");
  if (party !== undefined && run === undefined) throw new Refusal("party: it goes with `run`");
}

export function checkParty({ id, given }: Run, party: string | undefined): void {
  const known = Object.keys(given.parties ?? {});
  if (party !== undefined && !known.includes(party))
    throw new Refusal(`run ${id}: ${unknownName("party name", party, known).message}`);
}
