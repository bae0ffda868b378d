import type { JobReport } from "../../rules/jobs/report.ts";
import type { JobRequest } from "../../rules/jobs/request.ts";
import { lastDraft, splitLines } from "../../rules/log-text.ts";
import type { Executor, JobTimes, LogText, MarkedLines, Submitted, TailRequest } from "../executor.ts";
import type { Services } from "../services.ts";
import { getPage, readBackward, readForward, readMarked } from "./logs.ts";
import { reportOf } from "./report.ts";
import { prepareSubmit } from "./submit.ts";

/** The executor on AWS Batch and CloudWatch Logs. */
export class BatchExecutor implements Executor {
  constructor(private readonly services: Services) {}

  prepare(request: JobRequest): Promise<() => Promise<Submitted>> {
    return prepareSubmit(this.services, request);
  }

  async findByName(name: string, jobQueue: string | undefined): Promise<string[]> {
    const filters = [{ name: "JOB_NAME", values: [name] }];
    const { jobSummaryList = [] } = await this.services.batch.listJobs({ jobQueue, filters });
    const oldestFirst = jobSummaryList.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0));
    return oldestFirst.flatMap(({ jobId }) => (jobId && !jobId.includes("#") ? [jobId] : []));
  }

  async observe(ids: string[]): Promise<Map<string, JobReport>> {
    const { jobs = [] } = await this.services.batch.describeJobs({ jobs: ids });
    return new Map(jobs.map((detail) => [detail.jobId ?? "", reportOf(detail)]));
  }

  async stop(jobId: string, reason: string): Promise<void> {
    await this.services.batch.terminateJob({ jobId, reason: `Slotwise: ${reason}`.slice(0, 256) });
  }

  readLog(stream: string, token: string | undefined): Promise<LogText> {
    return readForward(this.services, stream, token);
  }

  readLogEnd(stream: string, request: TailRequest): Promise<LogText> {
    return readBackward(this.services, stream, request);
  }

  async tailLog(stream: string, job: JobTimes): Promise<string[]> {
    const { text } = await readBackward(this.services, stream, { lines: 5, job });
    return splitLines(text).map((line) => lastDraft(line.replace("\n", "")).draft);
  }

  readReports(stream: string, { from, token }: { from?: number; token?: string }): Promise<MarkedLines> {
    return readMarked(this.services, stream, from, token);
  }

  async lastOutputAt(logStreamName: string): Promise<number> {
    for (let nextToken: string | undefined; ; ) {
      const page = await getPage(this.services, { logStreamName, startFromHead: false, limit: 1, nextToken });
      const { events = [], nextBackwardToken = nextToken, lastWriteAt } = page;
      if (events.length > 0 || nextBackwardToken === nextToken) return lastWriteAt ?? events.at(-1)?.timestamp ?? 0;
      nextToken = nextBackwardToken;
    }
  }
}
