import type { CreateScheduleInput } from "@aws-sdk/client-scheduler";
import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Clock, SchedulerService } from "../../shared/ports/services.ts";
import { nextTime } from "../../shared/rules/schedules/rule.ts";
import { formatTime } from "../../shared/rules/schedules/zones.ts";
import { localArn } from "../aws-event.ts";
import { serviceError } from "../service-error.ts";
import type { Spares } from "../tables/spares.ts";
import { latestDue, type Timer, timerFor } from "./timer.ts";
import { TimerFiles } from "./timer-files.ts";

export interface TimerOptions {
  home: string;
  clock: Clock;
  log: Log;
  spares?: Spares;
  /** Until this has resolved, a restart delivers the same time again. */
  deliver(event: unknown): Promise<unknown> | undefined;
}

export type Timers = SchedulerService & { has(name: string): boolean; start(): void; close(): Promise<void> };

/** A sleep does not notice that the clock was set or the machine suspended, so none is long. */
const LONGEST_SLEEP = SECOND;
const MOST_TRIES = 5;
const MOST_REMEMBERED = 100;

interface Running extends Timer {
  next: number | undefined;
  /** Keeps a clock that was set back from delivering these again. Older repeats stop at the stored firing. */
  delivered: number[];
}

/** EventBridge Scheduler for one machine. After downtime or a jump of the clock, only the latest missed time fires. */
export function createTimers({ home, clock, log, deliver, spares }: TimerOptions): Timers {
  const files = new TimerFiles(home, spares);
  const running = (timer: Timer): Running => ({ ...timer, next: nextTime(timer.rule, timer.cursor), delivered: [] });
  const timers = new Map([...files.load(log)].map(([name, timer]) => [name, running(timer)]));
  let closed = false;
  let lastSeen = clock.now();
  let wake = (): void => {};
  let loop: Promise<void> | undefined;

  function put(request: CreateScheduleInput, exists: boolean): { ScheduleArn: string } {
    const timer = timerFor(request, clock.now());
    const name = request.Name ?? "";
    const old = timers.get(name);
    if (old && !exists) throw serviceError("ConflictException", `Schedule ${name} already exists.`);
    if (!old && exists) throw serviceError("ResourceNotFoundException", `Schedule ${name} does not exist.`);
    files.save(name, timer);
    timers.set(name, running(timer));
    wake();
    return { ScheduleArn: localArn("scheduler", `schedule/${request.GroupName ?? "default"}/${name}`) };
  }

  function tick(now: number): void {
    const due: { name: string; timer: Running; time: number }[] = [];
    for (const [name, timer] of timers) {
      if (now < lastSeen && now < timer.cursor) Object.assign(timer, { cursor: now, next: nextTime(timer.rule, now) });
      if (!timer.enabled || timer.next === undefined || timer.next > now) continue;
      const time = latestDue(timer.rule, timer.cursor, now) ?? timer.next;
      Object.assign(timer, { cursor: time, next: nextTime(timer.rule, time) });
      if (!timer.delivered.includes(time)) due.push({ name, timer, time });
    }
    lastSeen = now;
    // Two timers with the same input stand for one schedule, which has one latest time.
    const latest = new Map(due.toSorted((a, b) => a.time - b.time).map(({ timer, time }) => [timer.input, time]));
    for (const [input, time] of latest) {
      const own = due.filter(({ timer }) => timer.input === input);
      for (const { timer } of own) timer.delivered = [...timer.delivered, time].slice(-MOST_REMEMBERED);
      send(input, time)
        .then(() => {
          for (const { name, timer } of own) keep(name, timer);
        })
        .catch((error) => log.error(`a timer's firing for ${formatTime(time)} failed: ${messageOf(error)}`, { input }));
    }
  }

  async function send(input: string, time: number): Promise<void> {
    const event: unknown = JSON.parse(input.replaceAll("<aws.scheduler.scheduled-time>", formatTime(time)));
    for (let tries = 1; !closed; tries++) {
      try {
        await deliver(event);
        return;
      } catch (error) {
        if (tries === MOST_TRIES) throw error;
        await clock.sleep(tries * SECOND);
      }
    }
  }

  function keep(name: string, timer: Running): void {
    if (closed || timers.get(name) !== timer) return;
    const { next, delivered: _, ...stored } = timer;
    if (next !== undefined) files.save(name, stored);
    else remove(name);
  }

  function remove(name: string): void {
    files.remove(name);
    timers.delete(name);
  }

  async function keepTime(): Promise<void> {
    while (!closed) {
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const now = clock.now();
      tick(now);
      const coming = [...timers.values()].flatMap(({ enabled, next }) => (enabled && next ? next - now : []));
      if (timers.size === 0) await woken;
      else await Promise.race([woken, clock.sleep(coming.reduce((a, b) => Math.min(a, b), LONGEST_SLEEP))]);
    }
  }

  return {
    createSchedule: async (request) => put(request, false),
    updateSchedule: async (request) => put(request, true),
    async deleteSchedule({ Name = "" }) {
      if (!timers.has(Name)) throw serviceError("ResourceNotFoundException", `Schedule ${Name} does not exist.`);
      remove(Name);
    },
    has: (name) => timers.has(name),
    start() {
      loop ??= keepTime();
    },
    async close() {
      closed = true;
      wake();
      await loop;
    },
  };
}
