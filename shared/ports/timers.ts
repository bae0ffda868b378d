import type { CreateScheduleInput } from "@aws-sdk/client-scheduler";
import { isNamed } from "../contract/errors.ts";
import type { Settings } from "../contract/settings.ts";
import { SECOND } from "../contract/units.ts";
import { hashOf } from "../rules/hash.ts";
import { comingTimes, fingerprintOf, type Rule } from "../rules/schedules/rule.ts";
import type { Schedule } from "../rules/schedules/schedule.ts";
import { formatTime } from "../rules/schedules/zones.ts";
import type { Ports } from "./ports.ts";

// A timer is an EventBridge Scheduler schedule. One of ours has at most two, and none while it is paused.

const MOST_TIMERS = 2;

type Timing = Pick<CreateScheduleInput, "ScheduleExpression" | "ScheduleExpressionTimezone" | "StartDate" | "EndDate">;

/** Scheduler refuses a start in the past and an expression that will not fire, so these depend on the time. */
function timingsOf(rule: Rule, now: number): Timing[] {
  const [first] = comingTimes(rule, now, 1);
  if (first === undefined) return [];
  const EndDate = rule.end === undefined ? undefined : new Date(rule.end + SECOND);
  switch (rule.kind) {
    case "cron": {
      const StartDate = rule.start !== undefined && rule.start > now ? new Date(rule.start - SECOND) : undefined;
      return rule.expressions
        .filter((expression) => comingTimes({ ...rule, expressions: [expression] }, now, 1).length > 0)
        .map((each) => ({
          ScheduleExpression: `cron(${each})`,
          ScheduleExpressionTimezone: rule.zone,
          StartDate,
          EndDate,
        }));
    }
    case "every":
      // Without a start, a rate fires at once.
      return [{ ScheduleExpression: rateOf(rule.seconds), StartDate: new Date(first), EndDate }];
    default:
      return [{ ScheduleExpression: `at(${formatTime(first).slice(0, -1)})`, ScheduleExpressionTimezone: "UTC" }];
  }
}

function rateOf(seconds: number): string {
  const [amount, unit] = seconds % 60 === 0 ? [seconds / 60, "minute"] : [seconds, "second"];
  return `rate(${amount} ${unit}${amount === 1 ? "" : "s"})`;
}

function targetOf(settings: Settings, { name, rule }: Schedule): CreateScheduleInput["Target"] {
  return {
    Arn: settings.resolverArn,
    RoleArn: settings.schedulerRoleArn,
    DeadLetterConfig: { Arn: settings.deadLetterArn },
    RetryPolicy: { MaximumRetryAttempts: 185, MaximumEventAgeInSeconds: 86_400 },
    Input: JSON.stringify({
      schedule: name,
      scheduledTime: "<aws.scheduler.scheduled-time>",
      rule: fingerprintOf(rule),
    }),
  };
}

function timerName(schedule: string, index: number): string {
  return `${schedule.slice(0, 48)}-${hashOf(schedule, 12)}-${index}`;
}

/** The timers that a schedule must have now. */
export function timerNames({ name, rule, pause }: Schedule, now: number): string[] {
  // Of two timers, the one that fires on may be either, so their number says nothing once one has run out.
  const timings = pause === undefined ? timingsOf(rule, now) : [];
  const count = rule.kind === "cron" && timings.length < rule.expressions.length ? 0 : timings.length;
  return Array.from({ length: count }, (_, index) => timerName(name, index));
}

/** Makes Scheduler hold exactly the timers that this schedule needs. */
export async function setTimers(ports: Ports, name: string, schedule: Schedule | undefined): Promise<void> {
  const { settings, scheduler } = ports;
  const timings = schedule && schedule.pause === undefined ? timingsOf(schedule.rule, ports.clock.now()) : [];
  for (let index = 0; index < MOST_TIMERS; index++) {
    const identity = { Name: timerName(name, index), GroupName: settings.scheduleGroup };
    const timing = timings[index];
    if (!schedule || !timing) {
      await wasFound(scheduler.deleteSchedule(identity));
      continue;
    }
    const request: CreateScheduleInput = {
      ...identity,
      ...timing,
      Description: `Fires the Slotwise schedule ${name}. Changes made here are overwritten.`,
      State: "ENABLED",
      FlexibleTimeWindow: { Mode: "OFF" },
      ActionAfterCompletion: "DELETE",
      Target: targetOf(settings, schedule),
    };
    if (await wasFound(scheduler.updateSchedule(request))) continue;
    await scheduler.createSchedule(request).catch((error: unknown) => {
      if (!isNamed(error, "ConflictException")) throw error;
      return scheduler.updateSchedule(request);
    });
  }
}

async function wasFound(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (isNamed(error, "ResourceNotFoundException")) return false;
    throw error;
  }
}
