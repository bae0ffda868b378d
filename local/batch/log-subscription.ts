import { setImmediate } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import type { JobDetail } from "@aws-sdk/client-batch";
import type { LogDelivery } from "../../functions/reports/handler.ts";
import { messageOf } from "../../shared/contract/errors.ts";
import { RUN_PARAMETER } from "../../shared/contract/protocol.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import type { Writer } from "../../shared/engine/results/follow.ts";
import type { LogsService } from "../../shared/ports/services.ts";
import { streamName } from "./job.ts";
import type { LogFile } from "./log-times.ts";
import { markedLines } from "./report-lines.ts";

const LOOK_MILLISECONDS = 250;

interface Followed {
  writer: Writer;
  /** All before this offset has been taken in. */
  delivered: number;
  catchingUp?: Promise<void>;
  hasFailed?: boolean;
}

export interface SubscriptionOptions {
  locate(stream: string): LogFile | undefined;
  deliver(delivery: LogDelivery): Promise<unknown>;
  log: Log;
}

/** CloudWatch's subscription and filter for reports, over the log of each job's first node. After a restart it delivers them again. */
export class LogSubscription {
  private readonly followed = new Map<string, Followed>();
  private timer?: NodeJS.Timeout;
  private isClosed = false;

  constructor(private readonly options: SubscriptionOptions) {}

  follow({ jobId = "", jobName: job = "", parameters, startedAt }: JobDetail): void {
    const stream = streamName(jobId, 0);
    if (startedAt === undefined || jobId.includes("#") || this.followed.has(stream) || this.isClosed) return;
    this.followed.set(stream, { writer: { run: parameters?.[RUN_PARAMETER] ?? "", job }, delivered: 0 });
    this.timer ??= setInterval(() => this.lookAtAll(), LOOK_MILLISECONDS).unref();
  }

  /** Holds the news of a job's end back until its reports are in, since other jobs' news would wait behind a long read. */
  async pass(detail: JobDetail, announce: () => Promise<void>): Promise<void> {
    this.follow(detail);
    const stream = streamName(detail.jobId?.replace(/#0$/, "") ?? "", 0);
    const followed = detail.stoppedAt ? this.followed.get(stream) : undefined;
    if (!followed) return announce();
    await followed.catchingUp;
    await this.catchUp(stream, followed);
    await announce();
    if (!detail.jobId?.includes("#")) this.followed.delete(stream);
  }

  /** It leaves out what has been delivered, which is all that a reader of reports would skip too. */
  filterLogEvents: LogsService["filterLogEvents"] = async ({ logStreamNames: [stream = ""] = [], nextToken }) => {
    const file = this.options.locate(stream);
    if (!file) return {};
    const { events, next, isLast } = markedLines(file, Number(nextToken ?? this.followed.get(stream)?.delivered ?? 0));
    if (!isLast) await setImmediate();
    return {
      events: events.map(({ id, message }) => ({ eventId: id, message })),
      nextToken: isLast ? undefined : String(next),
    };
  };

  close(): void {
    this.isClosed = true;
    this.followed.clear();
    this.lookAtAll();
  }

  private lookAtAll(): void {
    for (const [stream, followed] of this.followed) void this.catchUp(stream, followed);
    if (this.followed.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private catchUp(stream: string, followed: Followed): Promise<void> {
    followed.catchingUp ??= this.deliverRest(stream, followed)
      .catch((error: unknown) => {
        const { run } = followed.writer;
        const isNews = !followed.hasFailed && !this.isClosed;
        if (isNews) this.options.log.warn(`run ${run}: its reports have to wait: ${messageOf(error)}`, { runId: run });
        followed.hasFailed = true;
      })
      .finally(() => {
        followed.catchingUp = undefined;
      });
    return followed.catchingUp;
  }

  private async deliverRest(logStream: string, followed: Followed): Promise<void> {
    for (let file = this.options.locate(logStream); file && !this.isClosed; file = this.options.locate(logStream)) {
      const { events: logEvents, next, isLast } = markedLines(file, followed.delivered);
      if (logEvents.length > 0) {
        const data = gzipSync(JSON.stringify({ messageType: "DATA_MESSAGE", logStream, logEvents }), { level: 1 });
        await this.options.deliver({ awslogs: { data: data.toString("base64") }, writer: followed.writer });
      }
      Object.assign(followed, { delivered: next, hasFailed: false });
      if (isLast) return;
      await setImmediate();
    }
  }
}
