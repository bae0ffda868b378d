import type { JobDetail } from "@aws-sdk/client-batch";
import middy from "@middy/core";
import { RUN_PARAMETER } from "../../shared/contract/protocol.ts";
import { type ExecutionEvent, onExecutionEvent } from "../../shared/engine/driver/supervise.ts";
import { reportOf } from "../../shared/ports/batch/report.ts";
import type { Services } from "../../shared/ports/services.ts";
import { onJobEvent } from "../../shared/usecases/job-event.ts";
import { foreground } from "../../shared/usecases/wiring.ts";

export type StateChange =
  | { "detail-type": "Batch Job State Change"; detail: JobDetail }
  | { "detail-type": "Step Functions Execution Status Change"; detail: ExecutionEvent };

export function createHandler(services: Services): middy.MiddyfiedHandler<StateChange, void> {
  return middy((event: StateChange) =>
    event["detail-type"] === "Batch Job State Change"
      ? onJobEvent(foreground(services), event.detail.parameters?.[RUN_PARAMETER] ?? "", reportOf(event.detail))
      : onExecutionEvent(foreground(services), event.detail),
  );
}
