import { scheduleBounds, type TriggerEvent } from "../../contract/schema/schedule.ts";
import { formatInstant } from "../../contract/units.ts";
import { firingKey, firstSeenKey } from "../../ports/keys.ts";
import { type Stored, Table } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import type { Context } from "../context.ts";
import { mark } from "../markers.ts";
import { type Firing, firings } from "./firing.ts";

/** A firing is known by its scheduled time or, where it has none, by the identity of what caused it. */
export type Delivery = Pick<Firing, "schedule" | "source" | "event" | "backfill"> & { depth?: number } & (
    | { time: number }
    | { identity: string }
  );

/** When each identity was first delivered. These few bytes outlive the firing, so that it cannot fire again. */
const firstSeen = new Table<number>();

/** Stores the firing for a delivery, unless an earlier delivery did. */
export async function storeFiring(context: Context, delivery: Delivery): Promise<Stored<Firing>> {
  const { schedule, source, event, backfill, depth = 0 } = delivery;
  const { id, scheduledTime } = await identify(context, delivery);
  const key = firingKey(id);
  const read = await firings.get(context, key);
  if (read && !revives(delivery, read.value)) return read;

  const generation = read ? read.value.generation + 1 : 0;
  const receivedAt = context.clock.now();
  const firing = { id, schedule, scheduledTime, source, receivedAt, depth, backfill, generation, ...opening(event) };
  await mark(context, { kind: "firing", id }, generation);
  const written = await firings.write(context, key, firing, read);
  if (!written) return storeFiring(context, delivery);
  const cause = event ? `on the event ${event.type}` : `for ${formatTime(scheduledTime)}`;
  context.log.info(`schedule ${schedule} fires ${cause}`, { firing: id, schedule });
  return written;
}

async function identify(context: Context, delivery: Delivery): Promise<{ id: string; scheduledTime: number }> {
  const { schedule } = delivery;
  if ("time" in delivery) return { id: `${schedule}@${formatTime(delivery.time)}`, scheduledTime: delivery.time };
  const hash = hashOf(delivery.identity);
  const { value } = await firstSeen.putIfAbsent(context, firstSeenKey(schedule, hash), context.clock.now());
  return { id: `${schedule}@${formatInstant(value)}~${hash.slice(0, 8)}`, scheduledTime: value };
}

/** A backfill gives a time that was skipped another chance, if no resolver was asked about it. */
function revives({ backfill }: Delivery, { progress, closed, backfill: earlier }: Firing): boolean {
  if (!closed) return false;
  return backfill !== undefined && backfill.id !== earlier?.id && progress.stage === "skipped" && !!progress.revivable;
}

function opening(event: TriggerEvent | undefined): Pick<Firing, "event" | "progress"> {
  if (Buffer.byteLength(JSON.stringify(event ?? {})) <= scheduleBounds.eventBytes) {
    return { event, progress: { stage: "new" } };
  }
  return { progress: { stage: "failed", reason: `the event is larger than ${scheduleBounds.eventBytes} bytes` } };
}
