import middy from "@middy/core";
import type { ReconcilerEvent } from "../../shared/contract/protocol.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Services } from "../../shared/ports/services.ts";
import { carryOn, reconcile } from "../../shared/usecases/reconcile/reconcile.ts";
import { background } from "../../shared/usecases/wiring.ts";

/** A pass ends before the next one begins. Handed-over work has most of the Lambda's five minutes. */
const PASS_TIME = 50 * SECOND;
const WORK_TIME = 4 * MINUTE;

export function createHandler(services: Services): middy.MiddyfiedHandler<ReconcilerEvent, void> {
  return middy(({ work, everything, hops }: ReconcilerEvent) => {
    const context = background(services, work || everything ? WORK_TIME : PASS_TIME, hops);
    return work ? carryOn(context, work) : reconcile(context, everything);
  });
}
