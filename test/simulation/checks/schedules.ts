import { isDeepStrictEqual } from "node:util";
import { isEnded } from "../../../shared/contract/schema/status.ts";
import type { Entry } from "../../../shared/rules/runs/entry.ts";
import { isBefore, type ScheduleWish, type Span } from "../asked.ts";
import type { Check, Scene } from "./check.ts";

type Action = ScheduleWish["action"];

/** Firings obey the overlap policy and every edit that was done before they came. Timers follow the last edit. */
export function schedules({ world, records, asked, scheduler }: Scene): Check {
  const receivedAt = new Map<string, number>();

  /** Whether such a request was done by then, and nothing can have undone it up to now. */
  const stands = (name: string, sentAt: number, action: Action, ...undoneBy: Action[]): boolean =>
    asked
      .forSchedule(name, action)
      .filter((request) => request.isDone && isBefore(request, { sentAt }))
      .some((request) => asked.forSchedule(name, ...undoneBy).every((other) => isBefore(other, request)));

  const isOutdated = (name: string, version: unknown, moment: Span): boolean => {
    const all = asked.definitionsOf(name);
    const own = all.find(({ definition }) => definition.env?.VERSION === version);
    return !own || all.some((later) => later.isDone && isBefore(own, later) && isBefore(later, moment));
  };

  const checkOverlap = ({ id }: Entry, name: string): void => {
    if (asked.definitionsOf(name).some(({ definition }) => definition.overlap === "allow")) return;
    for (const other of records.entries.values()) {
      const isRival = other.origin?.schedule === name && other.path.length === 0 && other.id !== id;
      if (isRival && other.generation === 0 && !isEnded(other.status))
        world.fail(`overlap: ${id} was made while ${other.id} was live`);
    }
  };

  function* disagreements(name: string): Generator<string> {
    const now = world.clock.now() + 1;
    const stored = records.schedules.get(name);
    if (stored ? stands(name, now, "remove", "define") : stands(name, now, "define", "remove"))
      yield stored ? "is there after its removal" : "is gone";
    if (stored && isOutdated(name, stored.definition.env?.VERSION, { sentAt: now })) yield "has an old definition";
    if (
      stored &&
      (stored.pause ? stands(name, now, "resume", "pause") : stands(name, now, "pause", "resume", "remove"))
    )
      yield stored.pause ? "is paused after its resume" : "is not paused";
    const armed = stored?.pause === undefined ? stored : undefined;
    const wanted = armed?.rule.kind === "cron" ? armed.rule.expressions.map((each) => `cron(${each})`) : [];
    const timers = scheduler.expressionsOf(name);
    if (!isDeepStrictEqual(timers, wanted)) yield `has the timers [${timers}], not [${wanted}]`;
    if (!isDeepStrictEqual(records.triggers.get(name), armed?.definition.on)) yield "listens for the wrong events";
  }

  return {
    firingWritten(before, firing) {
      if (!firing) return;
      const { id, schedule, progress } = firing;
      receivedAt.set(id, firing.receivedAt);
      if (progress.stage === before?.progress.stage) return;
      if (progress.stage === "skipped" && /is paused|was removed/.test(progress.reason)) {
        world.count("firings stopped by an edit");
        if (asked.forSchedule(schedule, progress.reason.includes("paused") ? "pause" : "remove").length === 0)
          world.fail(`schedule: firing ${id} was skipped, but nobody asked for this: ${progress.reason}`);
      }
      if (progress.stage !== "admitted") return;
      if (stands(schedule, firing.receivedAt, "remove", "define"))
        world.fail(`schedule: firing ${id} went ahead after the removal`);
      if (!firing.backfill && stands(schedule, firing.receivedAt, "pause", "resume", "remove"))
        world.fail(`schedule: firing ${id} went ahead during a pause`);
    },
    entryWritten(before, entry) {
      if (before || !entry?.origin) return;
      const { schedule, firing } = entry.origin;
      if (entry.path.length === 0) checkOverlap(entry, schedule);
      const came = { sentAt: receivedAt.get(firing) ?? 0 };
      if (entry.kind === "run" && isOutdated(schedule, entry.given.env?.VERSION, came))
        world.fail(`schedule: run ${entry.id} was made from a definition that had been replaced`);
    },
    settled() {
      for (const name of new Set(asked.ofSchedules.map(({ schedule }) => schedule))) {
        for (const problem of disagreements(name)) world.fail(`schedule: ${name} ${problem}`);
      }
    },
  };
}
