import type { JobDetail, SubmitJobRequest } from "@aws-sdk/client-batch";
import { SECOND } from "../../shared/contract/units.ts";
import type { BatchService, Clock } from "../../shared/ports/services.ts";

const TERMINATED = 143;

export interface BenchJob {
  at: number;
  endedAt?: number;
  /** Its id, which also names its log stream. */
  stream: string;
  env: Record<string, string | undefined>;
}

/** AWS Batch, whose jobs start at once. They run `program`, or for their variable `SECONDS`, or until they are ended. */
export class PatientBatch {
  readonly started: BenchJob[] = [];
  /** Only a job that runs this may be stopped. */
  program?: (job: BenchJob) => Promise<void>;
  private readonly jobs = new Map<string, JobDetail>();
  private readonly running: JobDetail[] = [];

  readonly service: BatchService = {
    submitJob: async (request) => this.start(request),
    describeJobs: async ({ jobs = [] }) => ({ jobs: jobs.flatMap((id) => structuredClone(this.jobs.get(id)) ?? []) }),
    listJobs: async ({ filters }) => ({
      jobSummaryList: [...this.jobs.values()].filter(({ jobName }) => jobName === filters?.[0]?.values?.[0]),
    }),
    terminateJob: async ({ jobId = "" }) => {
      const job = this.jobs.get(jobId);
      if (!job || !this.program) throw new Error(`the benchmark did not expect ${jobId} to be stopped`);
      this.end(job, { exitCode: TERMINATED });
      return {};
    },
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
    this.end(job, { dropEvent });
  }

  private end(job: JobDetail, { dropEvent = false, exitCode = 0 } = {}): void {
    if (job.stoppedAt) return;
    const [status, stoppedAt] = [exitCode === 0 ? "SUCCEEDED" : "FAILED", this.clock.now()];
    Object.assign(job, { status, container: { ...job.container, exitCode }, stoppedAt });
    Object.assign(this.started[Number(job.jobId?.slice("job-".length))] ?? {}, { endedAt: stoppedAt });
    if (!dropEvent) this.announce(job);
  }

  private start({ jobName, jobQueue, jobDefinition, parameters, containerOverrides }: SubmitJobRequest) {
    const now = this.clock.now();
    const env = Object.fromEntries(containerOverrides?.environment?.map(({ name, value }) => [name, value]) ?? []);
    const jobId = `job-${this.started.length}`;
    const started = { at: now, stream: jobId, env };
    this.started.push(started);
    const times = { createdAt: now, startedAt: now };
    const job: JobDetail = { jobId, jobName, jobQueue, jobDefinition, parameters, status: "RUNNING", ...times };
    job.container = { logStreamName: jobId };
    this.jobs.set(jobId, job);
    if (this.program) void this.program(started).then(() => this.end(job));
    else if (env.SECONDS) void this.clock.sleep(Number(env.SECONDS) * SECOND).then(() => this.end(job));
    else this.running.push(job);
    this.announce(job);
    return { jobId, jobName };
  }

  private announce(job: JobDetail): void {
    this.emit({ "detail-type": "Batch Job State Change", detail: structuredClone(job) });
  }
}
