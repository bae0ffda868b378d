import type { TimesView } from "../../contract/api/schedule-views.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { Timing } from "../../contract/schema/schedule.ts";
import { formatDuration, SECOND } from "../../contract/units.ts";
import { hashOf } from "../hash.ts";
import { describeCron, nextCronTime, translateCron } from "./cron.ts";
import { formatTime, readTime, readZone } from "./zones.ts";

/** When a schedule fires. `start` and `end` are both included. */
export type Rule = { zone: string; start?: number; end?: number } & (
  | { kind: "cron"; expressions: string[] }
  /** Fires a whole number of intervals before or after `anchor`. */
  | { kind: "every"; seconds: number; anchor: number }
  | { kind: "at"; at: number }
  | { kind: "event" }
);

export function readRule(timing: Timing, now: number): Rule {
  const zone = readZone(timing.timezone);
  const start = timing.start === undefined ? undefined : readTime("start", timing.start, zone);
  const end = timing.end === undefined ? undefined : readTime("end", timing.end, zone);
  if (start !== undefined && end !== undefined && end < start) {
    throw new Refusal(`end: ${quote(timing.end)} is before the start, ${quote(timing.start)}`);
  }
  const span = { zone, start, end };
  if (timing.cron !== undefined) return { ...span, kind: "cron", expressions: translateCron(timing.cron) };
  if (timing.at !== undefined) return { ...span, kind: "at", at: readTime("at", timing.at, zone) };
  if (timing.every === undefined) return { ...span, kind: "event" };
  if (!Number.isInteger(timing.every)) throw new Refusal(`every: expected whole seconds, not ${timing.every}s`);
  const anchor = start ?? (Math.ceil(now / SECOND) + timing.every) * SECOND;
  return { ...span, kind: "every", seconds: timing.every, anchor };
}

export function isWithin(rule: Rule, time: number): boolean {
  return time >= (rule.start ?? time) && time <= (rule.end ?? time);
}

export function nextTime(rule: Rule, after: number): number | undefined {
  const time = nextMatch(rule, Math.max(after, (rule.start ?? 0) - 1));
  return time !== undefined && isWithin(rule, time) ? time : undefined;
}

function nextMatch(rule: Rule, after: number): number | undefined {
  switch (rule.kind) {
    case "cron": {
      const times = rule.expressions.flatMap((expression) => nextCronTime(expression, rule.zone, after) ?? []);
      return times.length > 0 ? Math.min(...times) : undefined;
    }
    case "every": {
      const interval = rule.seconds * SECOND;
      return rule.anchor + (Math.floor((after - rule.anchor) / interval) + 1) * interval;
    }
    case "at":
      return rule.at > after ? rule.at : undefined;
    case "event":
      return undefined;
  }
}

/** At most `count` times later than `after` and no later than `until`. */
export function nextTimes(rule: Rule, after: number, count: number, until = Number.POSITIVE_INFINITY): number[] {
  const times: number[] = [];
  while (times.length < count) {
    const time = nextTime(rule, times.at(-1) ?? after);
    if (time === undefined || time > until) break;
    times.push(time);
  }
  return times;
}

/** The times still to come. An interval's earlier times exist only to be backfilled. */
export function comingTimes(rule: Rule, now: number, count: number): number[] {
  return nextTimes(rule, rule.kind === "every" ? Math.max(now, rule.anchor - 1) : now, count);
}

export function isSpent(rule: Rule, now: number): boolean {
  return rule.kind === "event" ? now > (rule.end ?? now) : comingTimes(rule, now, 1).length === 0;
}

export function checkCanFire(rule: Rule, timing: Timing, now: number): void {
  if (rule.end !== undefined && rule.end <= now) throw new Refusal(`end: ${quote(timing.end)} is in the past`);
  if (rule.kind === "event" || comingTimes(rule, now, 1).length > 0) return;
  if (rule.kind === "at" && rule.at <= now) throw new Refusal(`at: ${quote(timing.at)} is in the past`);
  const what = rule.kind === "cron" ? `cron ${quote(timing.cron)}` : "this schedule";
  const why =
    rule.end === undefined ? `no such time comes after ${formatTime(now)}` : "none of its times is before its end";
  throw new Refusal(`${what} can never fire: ${why}`);
}

/** `trigger` gives the words for a rule that waits for an event. */
export function describeRule(rule: Rule, trigger = ""): string {
  const from = rule.start === undefined ? "" : `, from ${formatTime(rule.start)}`;
  const span = from + (rule.end === undefined ? "" : `, until ${formatTime(rule.end)}`);
  switch (rule.kind) {
    case "cron":
      return `${rule.expressions.map(describeCron).join("; and ").replace("; and A", "; and a")} (${rule.zone})${span}`;
    case "every":
      return `Every ${formatDuration(rule.seconds)}${span}`;
    case "at":
      return `Once, at ${formatTime(rule.at)}`;
    case "event":
      return trigger + span;
  }
}

/** The first `count` times after `from`, with the rule in words. */
export function previewTimes(timing: Timing, from: number, count: number): TimesView {
  const rule = readRule(timing, from);
  checkCanFire(rule, timing, from);
  return { times: comingTimes(rule, from, count).map(formatTime), description: describeRule(rule) };
}

/** Travels with each delivery, which tells a timer that an edit has replaced from the current one. */
export function fingerprintOf(rule: Rule): string {
  return hashOf(rule, 12);
}
