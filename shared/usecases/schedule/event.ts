import type { EventReceipt } from "../../contract/api/schedule-views.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import { type CustomEvent, scheduleBounds } from "../../contract/schema/schedule.ts";
import type { Context } from "../../engine/context.ts";
import { depthAfter } from "../../engine/firings/depth.ts";
import { raiseEvent } from "../../engine/firings/events.ts";
import { viewOfFiring } from "../../engine/firings/firing.ts";
import { ownKey } from "../../engine/runs/idempotency.ts";
import { isBuiltIn } from "../../engine/schedules/triggers.ts";
import { randomToken } from "../../ports/random.ts";
import type { Principal } from "../../rules/people/principal.ts";

export async function postEvent(
  context: Context,
  principal: Principal,
  posted: CustomEvent,
  key?: string,
): Promise<EventReceipt> {
  const { type, id = key === undefined ? randomToken(context) : ownKey(principal, key), detail = {}, cause } = posted;
  if (isBuiltIn(type)) throw new Refusal(`type: ${quote(type)} is reserved, like all that start with task. or run.`);
  const event = { id, type, detail };
  if (Buffer.byteLength(JSON.stringify(event)) > scheduleBounds.eventBytes) {
    throw new Refusal(`an event may have at most ${scheduleBounds.eventBytes} bytes`, "too-large");
  }
  const fired = await raiseEvent(context, event, await depthAfter(context, cause));
  return { id, firings: fired.map(viewOfFiring) };
}
