import middy from "@middy/core";
import { background } from "../../shared/context.ts";
import type { ReconcilerEvent } from "../../shared/protocol.ts";
import { carryOn, reconcile } from "../../shared/reconciler/reconcile.ts";
import type { Services } from "../../shared/services.ts";
import { MINUTE, SECOND } from "../../shared/units.ts";

/** A pass ends before the next one begins. Handed-over work has most of the Lambda's five minutes. */
const PASS_TIME = 50 * SECOND;
const WORK_TIME = 4 * MINUTE;

export function createHandler(services: Services): middy.MiddyfiedHandler<ReconcilerEvent, void> {
  return middy(({ work, everything }: ReconcilerEvent) => {
    const context = background(services, work || everything ? WORK_TIME : PASS_TIME);
    return work ? carryOn(context, work) : reconcile(context, everything);
  });
}
