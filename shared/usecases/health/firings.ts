import pMap from "p-map";
import { counted, DAY } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { firings, overlapStates } from "../../engine/firings/firing.ts";
import { schedules } from "../../engine/schedules/schedule.ts";
import { firingsOf, overlapKey, SCHEDULES } from "../../ports/keys.ts";
import { orElse, problem, type Result, unknown, warning } from "../../rules/finding.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";

// These keep the check well inside one request.
const MOST_SCHEDULES = 1_000;
const FIRINGS_READ = 25;

export async function checkFirings(context: Context): Promise<Result[]> {
  const { items, next } = await schedules.page(context, SCHEDULES, { limit: MOST_SCHEDULES + 1 });
  const found = await pMap(items, ({ value }) => checkSchedule(context, value), { concurrency: 16 });
  const results = found.filter((result) => result !== undefined);
  if (next) {
    const summary = `Only the first ${counted(items.length, "schedule")} were checked.`;
    results.push(unknown(summary, "`slotwise schedule show NAME` shows the firings of any other."));
  }
  return orElse(results, `No recent firing has failed, in ${counted(items.length, "schedule")}.`);
}

async function checkSchedule(context: Context, { name, pause, definition }: Schedule): Promise<Result | undefined> {
  const show = `\`slotwise schedule show ${name}\``;
  if (pause !== undefined) {
    const failures = (await overlapStates.get(context, overlapKey(name)))?.value.failuresInARow ?? 0;
    if (failures >= (definition.pauseAfterFailures ?? Infinity)) {
      const mend = `${show} lists them. Mend the cause, then \`slotwise schedule resume ${name}\`.`;
      return problem(`Schedule ${name} is paused after ${counted(failures, "failure")} in a row.`, mend);
    }
  }

  const page = await firings.page(context, firingsOf(name), { limit: FIRINGS_READ, reverse: true });
  const tried = page.items
    .map(({ value }) => value)
    .filter(({ progress }) => /^(started|failed)$/.test(progress.stage));
  const failed = tried.find(({ progress }) => progress.stage === "failed");
  if (failed?.progress.stage !== "failed") return undefined;
  const summary = `Firing ${failed.id} failed: ${failed.progress.reason}`;
  if (failed === tried[0] && pause === undefined) {
    return problem(summary, `Mend its task or resolver, then \`slotwise schedule fire ${name}\` tries it now.`);
  }
  if (context.clock.now() - failed.receivedAt > DAY) return undefined;
  const since = failed === tried[0] ? "The schedule is paused" : "A later firing has started its run";
  return warning(summary, `${since}. ${show} lists its firings.`);
}
