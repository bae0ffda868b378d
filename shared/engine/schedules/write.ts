import { isNamed, messageOf, Refusal } from "../../contract/errors.ts";
import type { Work } from "../../contract/protocol.ts";
import { markerKey, overlapKey, scheduleKey } from "../../ports/keys.ts";
import { backOff, MOST_TRIES } from "../../ports/random.ts";
import { Contention } from "../../ports/store.ts";
import { setTimers } from "../../ports/timers.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";
import type { Context } from "../context.ts";
import { continueLater, passToResolver } from "../continue-later.ts";
import { storeFiring } from "../firings/deliver.ts";
import { overlapStates } from "../firings/firing.ts";
import { mark, markers, unmark } from "../markers.ts";
import { readSchedule, schedules } from "./schedule.ts";
import { setTrigger } from "./triggers.ts";

export type Version = Omit<Schedule, "change">;

/**
 * Writes the version that `change` makes of the stored one (undefined removes it), and then brings the timers and
 * triggers into line. A marker covers the gap between the two. Says whether there was anything to write.
 */
export async function writeSchedule(
  context: Context,
  name: string,
  change: (schedule: Schedule | undefined) => Version | undefined | Promise<Version | undefined>,
): Promise<boolean> {
  const work: Work = { kind: "schedule", id: name };
  const generation = 1 + Math.floor(context.random() * 2 ** 48);
  const key = scheduleKey(name);
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    await backOff(context, tries);
    const read = await schedules.get(context, key);
    const version = await change(read?.value);
    if (version === read?.value) {
      if (tries > 0) await unmark(context, work, generation);
      if (read) await finishListening(context, read.value);
      return false;
    }
    await mark(context, work, generation);
    const written = version && (await schedules.write(context, key, { ...version, change: generation }, read));
    if (!(version ? written : read && (await schedules.deleteIfUnchanged(context, read)))) continue;
    try {
      await syncSchedule(context, name, read?.value);
      await unmark(context, work, generation);
    } catch (error) {
      const refused = written && isNamed(error, "ValidationException", "ServiceQuotaExceededException");
      if (refused)
        await (read
          ? schedules.write(context, key, read.value, written)
          : schedules.deleteIfUnchanged(context, written));
      await continueLater(context, work);
      if (refused) throw new Refusal(`EventBridge Scheduler refused schedule ${name}: ${messageOf(error)}`);
      if (version && isListening(version)) throw error;
      context.log.warn(`schedule ${name} is saved, and the reconciler will set its timers: ${messageOf(error)}`);
    }
    return true;
  }
  throw new Contention(`too many writers at once on schedule ${name}`);
}

/** A missed time can be backfilled and a missed event cannot, so such a write succeeds only once its trigger is set. */
function isListening({ definition, pause }: Version): boolean {
  return definition.on !== undefined && pause === undefined;
}

/** A request that changes nothing may be the repeat of one that died before it had set the trigger. */
async function finishListening(context: Context, schedule: Schedule): Promise<void> {
  const marker = markerKey({ kind: "schedule", id: schedule.name }, schedule.change);
  if (isListening(schedule) && (await markers.get(context, marker))) await syncSchedule(context, schedule.name);
}

function armingOf(schedule: Schedule | undefined): string {
  return hashOf([schedule?.rule, schedule?.definition.on, schedule?.pause === undefined]);
}

/**
 * Makes the timers and triggers agree with the table. Scheduler has no conditional write, so this reads again after
 * writing. Timers that already stand for `previous` are left alone, since rewriting one can lose a time that is due.
 */
export async function syncSchedule(context: Context, name: string, previous?: Schedule): Promise<Schedule | undefined> {
  let schedule = await readSchedule(context, name);
  for (let armed = previous && armingOf(previous); armed !== armingOf(schedule); ) {
    armed = armingOf(schedule);
    await setTrigger(context, name, schedule?.pause === undefined ? schedule?.definition.on : undefined);
    await setTimers(context, name, schedule);
    schedule = await readSchedule(context, name);
  }
  if (schedule && schedule.pause === undefined) await fireWhatIsOwed(context, schedule);
  else await releaseFirstWaiter(context, name);
  return schedule;
}

async function fireWhatIsOwed(context: Context, { name, rule, armedAt, createdAt, firesNow }: Schedule): Promise<void> {
  // The one time of an `at` can pass between the two writes, and then no timer is made for it.
  const missed = rule.kind === "at" && rule.at > armedAt && rule.at <= context.clock.now();
  const deliveries = [
    ...(firesNow ? [{ source: "manual", identity: `created ${createdAt}` } as const] : []),
    ...(missed ? [{ source: "timer", time: rule.at } as const] : []),
  ];
  for (const delivery of deliveries) {
    const { value: firing } = await storeFiring(context, { schedule: name, ...delivery });
    if (!firing.closed) await passToResolver(context, firing.id);
  }
}

/** So that the buffer of a paused or removed schedule starts to empty without waiting for the reconciler. */
async function releaseFirstWaiter(context: Context, name: string): Promise<void> {
  const first = (await overlapStates.get(context, overlapKey(name)))?.value.waiting[0];
  if (first) await passToResolver(context, first.id);
}
