import { groupOf } from "../../rules/sets/plan.ts";
import { checkSize, within } from "../../rules/spec/check.ts";
import { workersOf } from "../../rules/spec/effective.ts";
import type { Context } from "../context.ts";
import { surveyLiveRuns } from "../runs/survey.ts";
import { groupNames, inheritedFrom, type SettingsByGroup } from "./store.ts";

/**
 * Refuses variables that would keep a run of the group (or of any group) from being submitted, now or on a retry.
 * Says whether it checked every live run.
 */
export async function checkInherited(
  context: Context,
  group: string | undefined,
  next: SettingsByGroup,
): Promise<boolean> {
  const inherited = (name: string) => inheritedFrom(next.all, next.of(name));
  for (const name of group === undefined ? await groupNames(context) : [group]) {
    checkSize(context.settings, workersOf({ command: ["true"], group: name }, {}), inherited(name));
  }
  const isWhole = await surveyLiveRuns(context, group, (run) => {
    within(`run ${run.id}`, () =>
      checkSize(context.settings, workersOf(run.given, run.defaults), inherited(groupOf(run.given))),
    );
  });
  if (!isWhole)
    context.log.warn("too many runs are live to check the new variables' size against more than the oldest");
  return isWhole;
}
