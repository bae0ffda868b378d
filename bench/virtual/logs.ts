import { gzipSync } from "node:zlib";
import type { LogDelivery } from "../../functions/reports/handler.ts";
import type { Clock, LogsService } from "../../shared/ports/services.ts";

interface LogEvent {
  id: string;
  timestamp: number;
  message: string;
}

/** CloudWatch Logs for jobs that print nothing but reports. What is printed together is delivered together. */
export class ReportLogs {
  private readonly streams = new Map<string, LogEvent[]>();

  constructor(
    private readonly clock: Clock,
    private readonly deliver: (delivery: LogDelivery) => void,
  ) {}

  print(logStream: string, lines: string[]): void {
    const earlier = this.streams.get(logStream) ?? [];
    const logEvents = lines.map((message, index) => ({
      // As long as CloudWatch's, since they are stored.
      id: String(earlier.length + index).padStart(56, "0"),
      timestamp: this.clock.now(),
      message,
    }));
    this.streams.set(logStream, [...earlier, ...logEvents]);
    const data = gzipSync(JSON.stringify({ messageType: "DATA_MESSAGE", logStream, logEvents }));
    this.deliver({ awslogs: { data: data.toString("base64") } });
  }

  filterLogEvents: LogsService["filterLogEvents"] = async ({ logStreamNames: [stream = ""] = [] }) => ({
    events: this.streams.get(stream)?.map(({ id, ...event }) => ({ eventId: id, ...event })),
  });
}
