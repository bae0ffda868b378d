import { groupOf } from "../../rules/sets/plan.ts";
import { checkSize, within } from "../../rules/spec/check.ts";
import { workersOf } from "../../rules/spec/effective.ts";
import type { Context } from "../context.ts";
import { liveRuns } from "../runs/traverse.ts";
import { groupNames, inheritedFrom, type SettingsByGroup } from "./store.ts";

/** Refuses variables that would keep a run of the group (or of any group) from being submitted, now or on a retry. */
export async function checkInherited(
  context: Context,
  group: string | undefined,
  next: SettingsByGroup,
): Promise<void> {
  const inherited = (name: string) => inheritedFrom(next.all, next.of(name));
  for (const name of group === undefined ? await groupNames(context) : [group]) {
    checkSize(context.settings, workersOf({ command: ["true"], group: name }, {}), inherited(name));
  }
  for await (const run of liveRuns(context, group)) {
    within(`run ${run.id}`, () =>
      checkSize(context.settings, workersOf(run.given, run.defaults), inherited(groupOf(run.given))),
    );
  }
}
