import middy from "@middy/core";
import { foreground } from "../../shared/context.ts";
import { runStep } from "../../shared/driver/steps.ts";
import type { Directive, StepEvent } from "../../shared/protocol.ts";
import type { Services } from "../../shared/services.ts";

export function createHandler(services: Services): middy.MiddyfiedHandler<StepEvent, Directive> {
  return middy((event: StepEvent) => runStep(foreground(services), event));
}
