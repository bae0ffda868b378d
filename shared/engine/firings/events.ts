import type { TriggerEvent } from "../../contract/schema/schedule.ts";
import type { Context } from "../context.ts";
import { passToResolver } from "../continue-later.ts";
import { schedulesFor } from "../schedules/triggers.ts";
import { storeFiring } from "./deliver.ts";
import type { Firing } from "./firing.ts";

/** Stores one firing for each schedule that listens, however often it is called, and has them carried out. */
export async function raiseEvent(context: Context, event: TriggerEvent, depth: number): Promise<Firing[]> {
  const identity = `${event.type.toLowerCase()} ${event.id}`;
  const fire = async (schedule: string): Promise<Firing> => {
    const { value: firing } = await storeFiring(context, { schedule, source: "event", identity, event, depth });
    if (!firing.closed) await passToResolver(context, firing.id);
    return firing;
  };
  return Promise.all((await schedulesFor(context, [event])).map(fire));
}
