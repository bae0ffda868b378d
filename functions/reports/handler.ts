import { gunzipSync } from "node:zlib";
import middy from "@middy/core";
import type { CloudWatchLogsDecodedData, CloudWatchLogsEvent } from "aws-lambda";
import type { Writer } from "../../shared/engine/results/follow.ts";
import type { Services } from "../../shared/ports/services.ts";
import { onLogLines } from "../../shared/usecases/reports.ts";
import { foreground } from "../../shared/usecases/wiring.ts";

/** A delivery of the job logs' subscription. Only a host's says whose log it is. */
export type LogDelivery = CloudWatchLogsEvent & { writer?: Writer };

export function createHandler(services: Services): middy.MiddyfiedHandler<LogDelivery, void> {
  return middy(async ({ awslogs, writer }: LogDelivery) => {
    const data: CloudWatchLogsDecodedData = JSON.parse(gunzipSync(Buffer.from(awslogs.data, "base64")).toString());
    const { messageType, logStream: stream, logEvents } = data;
    // CloudWatch also sends messages that only check that the function can be reached.
    if (messageType !== "DATA_MESSAGE") return;
    const events = logEvents.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    const lines = events.map(({ id, message }) => ({ id, text: message }));
    await onLogLines(foreground(services), { stream, lines, printedAt: events[0]?.timestamp ?? 0, writer });
  });
}
