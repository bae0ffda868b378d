import type { EventReceipt } from "../api/schedule-views.ts";
import { type Context, randomToken } from "../context.ts";
import { quote, Refusal } from "../errors.ts";
import { type CustomEvent, scheduleBounds, type TriggerEvent } from "../schema/schedule.ts";
import { passToResolver } from "./advance.ts";
import { storeFiring } from "./deliver.ts";
import { depthAfter } from "./depth.ts";
import { type Firing, viewOfFiring } from "./firing.ts";
import { isBuiltIn, schedulesFor } from "./triggers.ts";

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

export async function postEvent(context: Context, posted: CustomEvent, key?: string): Promise<EventReceipt> {
  const { type, id = key ?? randomToken(context), detail = {}, cause } = posted;
  if (isBuiltIn(type)) throw new Refusal(`type: ${quote(type)} is reserved, like all that start with task. or run.`);
  const event = { id, type, detail };
  if (Buffer.byteLength(JSON.stringify(event)) > scheduleBounds.eventBytes) {
    throw new Refusal(`an event may have at most ${scheduleBounds.eventBytes} bytes`, "too-large");
  }
  const fired = await raiseEvent(context, event, await depthAfter(context, cause));
  return { id, firings: fired.map(viewOfFiring) };
}
