import type { JobDetail, SubmitJobRequest } from "@aws-sdk/client-batch";
import { SECOND } from "../../shared/contract/units.ts";
import type { BatchService, Clock } from "../../shared/ports/services.ts";

export interface BenchJob {
  at: number;
  env: Record<string, string | undefined>;
}

/** AWS Batch, whose jobs start at once, and run for their variable `SECONDS` or else until the benchmark ends them. */
export class PatientBatch {
  readonly started: BenchJob[] = [];
  private readonly jobs = new Map<string, JobDetail>();
  private readonly running: JobDetail[] = [];

  readonly service: BatchService = {
    submitJob: async (request) => this.start(request),
    describeJobs: async ({ jobs = [] }) => ({ jobs: jobs.flatMap((id) => structuredClone(this.jobs.get(id)) ?? []) }),
    listJobs: async ({ filters }) => ({
      jobSummaryList: [...this.jobs.values()].filter(({ jobName }) => jobName === filters?.[0]?.values?.[0]),
    }),
    terminateJob: async ({ jobId }) => Promise.reject(new Error(`the benchmark did not expect ${jobId} to be stopped`)),
    describeJobDefinitions: async () => ({ jobDefinitions: [] }),
    registerJobDefinition: async ({ jobDefinitionName }) => ({ jobDefinitionName, jobDefinitionArn: "", revision: 1 }),
  };

  constructor(
    private readonly clock: Clock,
    private readonly emit: (event: object) => void,
  ) {}

  endOldest({ dropEvent = false } = {}): void {
    const job = this.running.shift();
    if (!job) throw new Error("no job is running");
    this.end(job, dropEvent);
  }

  private end(job: JobDetail, dropEvent = false): void {
    Object.assign(job, { status: "SUCCEEDED", container: { exitCode: 0 }, stoppedAt: this.clock.now() });
    if (!dropEvent) this.announce(job);
  }

  private start({ jobName, jobQueue, jobDefinition, parameters, containerOverrides }: SubmitJobRequest) {
    const now = this.clock.now();
    const env = Object.fromEntries(containerOverrides?.environment?.map(({ name, value }) => [name, value]) ?? []);
    const jobId = `job-${this.started.push({ at: now, env })}`;
    const times = { createdAt: now, startedAt: now };
    const job: JobDetail = { jobId, jobName, jobQueue, jobDefinition, parameters, status: "RUNNING", ...times };
    this.jobs.set(jobId, job);
    if (env.SECONDS) void this.clock.sleep(Number(env.SECONDS) * SECOND).then(() => this.end(job));
    else this.running.push(job);
    this.announce(job);
    return { jobId, jobName };
  }

  private announce(job: JobDetail): void {
    this.emit({ "detail-type": "Batch Job State Change", detail: structuredClone(job) });
  }
}
