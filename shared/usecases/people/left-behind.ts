import { quote } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { groupSettings } from "../../engine/groups/store.ts";
import { schedules } from "../../engine/schedules/schedule.ts";
import { GROUPS, SCHEDULES } from "../../ports/keys.ts";
import { isSameUser } from "../../rules/people/access.ts";

/** Keeps the look within one request. */
const MOST_SCHEDULES = 1_000;

/** Warnings of what still names a user who may no longer submit. */
export async function leftBehindBy(context: Context, user: string): Promise<{ schedules: string[]; groups: string[] }> {
  const failing: string[] = [];
  let read = 0;
  for await (const { value } of schedules.each(context, SCHEDULES, { limit: 100 })) {
    if (++read > MOST_SCHEDULES) {
      failing.push(`only the first ${MOST_SCHEDULES} schedules were checked for those of ${user}`);
      break;
    }
    if (!isSameUser(value.author?.user, user) || value.author?.isBuiltIn) continue;
    failing.push(
      `schedule ${quote(value.name)} acts as ${user}, so its firings will fail. Remove it, or save it again to take it over.`,
    );
  }
  const groups = (await groupSettings.all(context, GROUPS))
    .filter(({ value }) => value.users?.some((listed) => isSameUser(listed, user)))
    .map(({ key }) => `group ${quote(key.sk)} still lists ${user}, so a new user of that name could use it`);
  return { schedules: failing, groups };
}
