import middy from "@middy/core";
import type { Directive, StepEvent } from "../../shared/contract/protocol.ts";
import type { Services } from "../../shared/ports/services.ts";
import { runStep } from "../../shared/usecases/step.ts";
import { foreground } from "../../shared/usecases/wiring.ts";

export function createHandler(services: Services): middy.MiddyfiedHandler<StepEvent, Directive> {
  return middy((event: StepEvent) => runStep(foreground(services), event));
}
