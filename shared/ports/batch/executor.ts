import { isNamed, Refusal } from "../../contract/errors.ts";
import type { JobReport } from "../../rules/jobs/report.ts";
import type { JobRequest } from "../../rules/jobs/request.ts";
import type { Executor, LogText, Submitted } from "../executor.ts";
import type { Services } from "../services.ts";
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

  /** CloudWatch may give an empty page in mid-stream, so only a repeated token means the end. */
  async readLog(logStreamName: string, token: string | undefined): Promise<LogText> {
    const { logs, settings } = this.services;
    try {
      const request = { logGroupName: settings.jobLogGroup, logStreamName, startFromHead: true, nextToken: token };
      const { events = [], nextForwardToken = token } = await logs.getLogEvents(request);
      const text = events.map((event) => `${event.message}\n`).join("");
      return { text, token: nextForwardToken, more: nextForwardToken !== token };
    } catch (error) {
      if (isNamed(error, "InvalidParameterException")) throw new Refusal("cursor: this is not a cursor of that log");
      // The stream is made with the job's first line, and goes when the log expires.
      if (isNamed(error, "ResourceNotFoundException")) return { text: "", token, more: false };
      throw error;
    }
  }

  async tailLog(logStreamName: string): Promise<string[]> {
    const { logs, settings } = this.services;
    const request = { logGroupName: settings.jobLogGroup, logStreamName, startFromHead: false, limit: 5 };
    return ((await logs.getLogEvents(request)).events ?? []).map(({ message = "" }) => message);
  }

  async lastOutputAt(logStreamName: string): Promise<number> {
    const { logs, settings } = this.services;
    const request = { logGroupName: settings.jobLogGroup, logStreamName, startFromHead: false, limit: 1 };
    try {
      for (let nextToken: string | undefined; ; ) {
        const { events = [], nextBackwardToken = nextToken } = await logs.getLogEvents({ ...request, nextToken });
        if (events.length > 0 || nextBackwardToken === nextToken) return events.at(-1)?.timestamp ?? 0;
        nextToken = nextBackwardToken;
      }
    } catch (error) {
      if (isNamed(error, "ResourceNotFoundException")) return 0;
      throw error;
    }
  }
}
