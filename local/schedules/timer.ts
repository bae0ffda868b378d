import type { CreateScheduleInput } from "@aws-sdk/client-scheduler";
import { messageOf } from "../../shared/contract/errors.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { translateCron } from "../../shared/rules/schedules/cron.ts";
import { nextTime, type Rule } from "../../shared/rules/schedules/rule.ts";
import { readTime, readZone } from "../../shared/rules/schedules/zones.ts";
import { serviceError } from "../service-error.ts";

export interface Timer {
  rule: Rule;
  enabled: boolean;
  input: string;
  /** Every time up to this one has been delivered or passed over. */
  cursor: number;
}

const SECONDS_IN: Record<string, number> = { second: 1, minute: 60, hour: 3_600, day: 86_400 };

/** Reads a request as Scheduler does, and refuses what it refuses, except that a rate may be in seconds. */
export function timerFor(request: CreateScheduleInput, now: number): Timer {
  try {
    const { Name = "", StartDate, Target, FlexibleTimeWindow, State = "ENABLED" } = request;
    if (!/^[\w.-]{1,64}$/.test(Name)) throw new Error("Name must be 1 to 64 letters, digits, '-', '_' and '.'");
    if (!Target?.Arn || !Target.RoleArn || !FlexibleTimeWindow)
      throw new Error("Target and FlexibleTimeWindow are required");
    if (StartDate && StartDate.getTime() < now - 5 * MINUTE) throw new Error("StartDate is more than 5 minutes ago");
    const input = Target.Input ?? "{}";
    JSON.parse(input);
    const rule = ruleOf(request, now);
    // A rate's first time and a one-time schedule's only time may already be due.
    const first = rule.kind === "every" ? rule.anchor : rule.kind === "at" ? rule.at : Number.POSITIVE_INFINITY;
    const cursor = Math.min(now, first - 1);
    if (nextTime(rule, cursor) === undefined) throw new Error("the expression must fire at least once");
    return { rule, enabled: State === "ENABLED", input, cursor };
  } catch (error) {
    throw serviceError("ValidationException", messageOf(error));
  }
}

function ruleOf(request: CreateScheduleInput, now: number): Rule {
  const { ScheduleExpression: expression = "", ScheduleExpressionTimezone, StartDate, EndDate } = request;
  const zone = readZone(ScheduleExpressionTimezone);
  const span = { zone, start: StartDate?.getTime(), end: EndDate && EndDate.getTime() - 1 };
  if (expression.length <= 256 && /^cron\((\S+ ){5}\S+\)$/.test(expression)) {
    return { ...span, kind: "cron", expressions: translateCron(expression) };
  }
  const [, amount, unit = ""] = /^rate\(([1-9]\d*) (second|minute|hour|day)s?\)$/.exec(expression) ?? [];
  if (amount) {
    const anchor = span.start ?? Math.floor(now / SECOND) * SECOND;
    return { ...span, start: anchor, kind: "every", seconds: Number(amount) * (SECONDS_IN[unit] ?? 1), anchor };
  }
  const [, at] = /^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/.exec(expression) ?? [];
  if (at) return { zone, kind: "at", at: readTime("at", at, zone) };
  throw new Error(`invalid schedule expression ${expression}`);
}

/** The last of a rule's times after `after` and up to `now`, found without walking through all that were missed. */
export function latestDue(rule: Rule, after: number, now: number): number | undefined {
  let latest = nextTime(rule, after);
  if (latest === undefined || latest > now) return undefined;
  // No time lies after `empty` and up to now.
  for (let empty = now; empty > latest; ) {
    const middle: number = Math.floor((latest + empty) / 2);
    const found = nextTime(rule, middle);
    if (found !== undefined && found <= now) latest = found;
    else empty = middle;
  }
  return latest;
}
