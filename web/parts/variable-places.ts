import type { EnvironmentView } from "../../shared/contract/api/views.ts";
import type { EnvironmentScope } from "../../shared/contract/schema/environment.ts";

export type Variable = EnvironmentView["variables"][number];

/** Where an edit goes, and what to call that. */
export interface Place {
  title: string;
  scope: EnvironmentScope;
}

export function placeAt(scope: EnvironmentScope, view?: EnvironmentView): Place {
  const { run, party, group, slot } = scope;
  if (run)
    return { scope, title: `${party ? `party ${party} of ` : ""}${view?.firstRun ? "every run of" : "run"} ${run}` };
  return { scope, title: group ? `${slot === undefined ? "" : `slot ${slot} of `}group ${group}` : "all runs" };
}

/** Where a row's value is kept. Defaults, the submitter's variables, secrets and Slotwise's own cannot be edited there. */
export function placeOf(
  { layer, slot, party }: Variable,
  scope: EnvironmentScope,
  view?: EnvironmentView,
): Place | undefined {
  const group = scope.group ?? view?.group;
  if (layer === "all") return placeAt({ all: true });
  if (layer === "group" || layer === "slot") return group ? placeAt({ group, slot }) : undefined;
  return layer === "run" || layer === "party" ? placeAt({ run: scope.run, party }, view) : undefined;
}
