import type { JobDetail } from "@aws-sdk/client-batch";
import middy from "@middy/core";
import { foreground } from "../../shared/context.ts";
import { type ExecutionEvent, onExecutionEvent } from "../../shared/driver/supervise.ts";
import { onJobEvent } from "../../shared/jobs/events.ts";
import type { Services } from "../../shared/services.ts";

export type StateChange =
  | { "detail-type": "Batch Job State Change"; detail: JobDetail }
  | { "detail-type": "Step Functions Execution Status Change"; detail: ExecutionEvent };

export function createHandler(services: Services): middy.MiddyfiedHandler<StateChange, void> {
  return middy((event: StateChange) =>
    event["detail-type"] === "Batch Job State Change"
      ? onJobEvent(foreground(services), event.detail)
      : onExecutionEvent(foreground(services), event.detail),
  );
}
