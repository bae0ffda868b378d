import middy from "@middy/core";
import { background } from "../../shared/context.ts";
import type { ReconcilerEvent, ReconcilerResult } from "../../shared/protocol.ts";
import { carryOn, reconcile } from "../../shared/reconciler/reconcile.ts";
import type { Services } from "../../shared/services.ts";
import { MINUTE, SECOND } from "../../shared/units.ts";

/** A pass ends before the next one begins. Handed-over work has most of the Lambda's five minutes. */
const PASS_TIME = 50 * SECOND;
const WORK_TIME = 4 * MINUTE;

export function createHandler(services: Services): middy.MiddyfiedHandler<ReconcilerEvent, ReconcilerResult> {
  return middy(async ({ work }: ReconcilerEvent): Promise<ReconcilerResult> => {
    if (!work) return reconcile(background(services, PASS_TIME));
    await carryOn(background(services, WORK_TIME), work);
    return { more: false };
  });
}
