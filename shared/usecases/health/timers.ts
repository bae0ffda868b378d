import type { Context } from "../../engine/context.ts";
import { schedules } from "../../engine/schedules/schedule.ts";
import { SCHEDULES } from "../../ports/keys.ts";
import { timerNames } from "../../ports/timers.ts";
import { orElse, problem, type Result } from "../../rules/finding.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";

export async function checkTimers(context: Context): Promise<Result[]> {
  const results = (await schedulesWithoutTimer(context)).map(({ name }) =>
    problem(
      `Schedule ${name} has no timer, so it will not fire.`,
      `\`slotwise schedule pause ${name}\` and then \`resume\` set it again, as does a restart of the scheduler.`,
    ),
  );
  return orElse(results, "Every schedule that has a time to come has its timer.");
}

export async function schedulesWithoutTimer(context: Context): Promise<Schedule[]> {
  const found: Schedule[] = [];
  for await (const { value } of schedules.each(context, SCHEDULES)) {
    if (timerNames(value, context.clock.now()).some((name) => !context.storage?.hasTimer(name))) found.push(value);
  }
  return found;
}
