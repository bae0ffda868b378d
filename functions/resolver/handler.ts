import middy from "@middy/core";
import * as z from "zod";
import type { FiringView } from "../../shared/contract/api/schedule-views.ts";
import { name } from "../../shared/contract/schema/fields.ts";
import type { Services } from "../../shared/ports/services.ts";
import { continueFiring, fireFromPattern, fireFromTimer } from "../../shared/usecases/schedule/fire.ts";
import { foreground } from "../../shared/usecases/wiring.ts";

const eventSchema = z.union([
  /** From EventBridge Scheduler. */
  z.object({ schedule: name, scheduledTime: z.string(), rule: z.string().optional() }),
  /** From an EventBridge rule. */
  z.object({
    schedule: name,
    event: z.looseObject({ id: z.string(), detail: z.record(z.string(), z.unknown()).optional() }),
  }),
  /** From another Lambda, which has stored the firing but cannot wait for a user's resolver. */
  z.object({ firing: z.string(), hops: z.number().optional() }),
]);

export type ResolverEvent = z.input<typeof eventSchema>;

/** A firing that fails is an outcome. Only a fault of Slotwise's own throws, and Lambda then delivers again. */
export function createHandler(services: Services) {
  return middy(async (input: ResolverEvent): Promise<FiringView | undefined> => {
    const event = eventSchema.parse(input);
    const context = foreground(services, "firing" in event ? event.hops : 0);
    if ("scheduledTime" in event) return fireFromTimer(context, event);
    if ("event" in event) return fireFromPattern(context, event.schedule, event.event);
    return continueFiring(context, event.firing);
  });
}
