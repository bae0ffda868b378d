import type { JobDetail, SubmitJobRequest } from "@aws-sdk/client-batch";
import { containersOf, refusal } from "../../local/batch/requests.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Lambdas } from "./lambdas.ts";
import type { World } from "./world.ts";

export const SKIP_EXIT_CODE = 75;

/** One job, as it really is. */
export interface SimulatedJob {
  id: string;
  name: string;
  /** The variables that it was started with. */
  env: Record<string, string>;
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  exitCode?: number;
  lostItsHost?: boolean;
  isTerminated?: boolean;
  /** Its submit got no reply, and Batch then kept quiet about it for longer than the submit window. */
  wasHidden: boolean;
  /** Slotwise has handled an event that showed it alive. */
  wasAnnounced?: boolean;
  visibleAt: number;
  /** Batch's records of it, oldest first. */
  records: { at: number; detail: JobDetail }[];
}

const ENDINGS: Partial<JobDetail>[] = [
  { status: "FAILED", container: { exitCode: 1 } },
  { status: "FAILED", container: { exitCode: 1 } },
  { status: "FAILED", container: { exitCode: SKIP_EXIT_CODE } },
  { status: "FAILED", container: { exitCode: 137, reason: "OutOfMemoryError: Container killed" } },
];

/** AWS Batch, with queueing, slow stops, lost hosts and reads that lag behind. */
export class SimulatedBatch {
  readonly jobs = new Map<string, SimulatedJob>();
  readonly live = new Set<SimulatedJob>();
  private readonly definitions = new Map<string, any>();
  private readonly failureRate: number;

  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly onSubmit: (job: SimulatedJob) => void,
  ) {
    this.failureRate = world.chance.pick([0.05, 0.2, 0.5]);
  }

  registerJobDefinition = (request: any): object => this.definitions.set(request.jobDefinitionName, request) && {};

  describeJobDefinitions = ({ jobDefinitionName }: any): object => ({
    jobDefinitions: [this.definitions.get(jobDefinitionName) ?? []].flat(),
  });

  submitJob = (request: SubmitJobRequest, isAnswered: boolean): object => {
    const { world } = this;
    const { clock, chance } = world;
    const definition = this.definitions.get(request.jobDefinition ?? "");
    if (!definition) throw refusal("Job definition not found");
    const variables = containersOf(request, definition)[0]?.environment ?? [];
    const wasHidden = !isAnswered && world.strikes("hidden job");
    const lag = wasHidden ? chance.between(3, 6) * MINUTE : world.strikes("stale read") ? chance.spread(10, MINUTE) : 0;
    const job: SimulatedJob = {
      id: `job-${this.jobs.size + 1}`,
      name: request.jobName ?? "",
      env: Object.fromEntries(variables.map(({ name, value }) => [name, value])),
      createdAt: clock.now(),
      wasHidden,
      visibleAt: clock.now() + lag,
      records: [],
    };
    this.onSubmit(job);
    this.jobs.set(job.id, job);
    this.live.add(job);
    const { parameters } = request;
    this.record(job, { jobId: job.id, jobName: job.name, parameters, createdAt: job.createdAt, status: "RUNNABLE" });
    const queueing = chance.happens(0.1) ? chance.spread(SECOND, 2 * MINUTE) : chance.spread(10, 2 * SECOND);
    clock.after(queueing, () => this.start(job, request.timeout?.attemptDurationSeconds ?? Infinity));
    return { jobId: job.id, jobName: job.name };
  };

  terminateJob = ({ jobId, reason }: any): object => {
    const job = this.jobs.get(jobId);
    if (!job) throw refusal(`Job ${jobId} does not exist`);
    if (job.isTerminated || !this.live.has(job)) return {};
    job.isTerminated = true;
    const grace = this.world.chance.spread(10, this.world.strikes("slow stop") ? 3 * MINUTE : 2 * SECOND);
    this.world.clock.after(grace, () => {
      const container = job.startedAt === undefined ? {} : { exitCode: 143 };
      this.end(job, { status: "FAILED", isTerminated: true, statusReason: reason, container });
    });
    return {};
  };

  describeJobs = ({ jobs }: { jobs: string[] }): object => ({
    jobs: jobs.flatMap((id) => this.read(this.jobs.get(id)) ?? []),
  });

  listJobs = ({ filters }: any): object => ({
    jobSummaryList: [...this.jobs.values()].flatMap(
      (job) => (job.name === filters[0].values[0] && this.read(job)) || [],
    ),
  });

  private read(job: SimulatedJob | undefined): JobDetail | undefined {
    const now = this.world.clock.now();
    const latest = job?.records.at(-1);
    if (!job || !latest || now < job.visibleAt) return undefined;
    const isStale = now - latest.at < 20 * SECOND && this.world.strikes("stale read");
    return ((isStale && job.records.at(-2)) || latest).detail;
  }

  private start(job: SimulatedJob, timeoutSeconds: number): void {
    if (!this.live.has(job)) return;
    const { world } = this;
    const { chance, clock } = world;
    job.startedAt = clock.now();
    this.record(job, { status: "RUNNING", startedAt: job.startedAt });
    const isLong = job.wasHidden || chance.happens(0.02);
    const duration = world.onBeat(
      isLong ? chance.between(2, job.wasHidden ? 15 : 4) * MINUTE : chance.spread(100, 20 * SECOND),
    );
    clock.after(Math.min(duration, timeoutSeconds * SECOND), () => {
      if (!this.live.has(job)) return;
      if (duration > timeoutSeconds * SECOND) {
        this.end(job, { status: "FAILED", statusReason: "Job attempt duration exceeded timeout" });
      } else if (world.strikes("lost host")) {
        job.lostItsHost = true;
        this.end(job, { status: "FAILED", statusReason: "Host EC2 (instance i-0) terminated." });
      } else {
        const succeeded = { status: "SUCCEEDED", container: { exitCode: 0 } } as const;
        this.end(job, chance.happens(this.failureRate) ? chance.pick(ENDINGS) : succeeded);
      }
    });
  }

  private end(job: SimulatedJob, ending: Partial<JobDetail>): void {
    if (!this.live.delete(job)) return;
    job.endedAt = this.world.clock.now();
    job.exitCode = ending.container?.exitCode;
    this.record(job, { ...ending, stoppedAt: job.endedAt });
  }

  private record(job: SimulatedJob, news: Partial<JobDetail>): void {
    const now = this.world.clock.now();
    const detail = { ...job.records.at(-1)?.detail, ...news } as JobDetail;
    job.records.push({ at: now, detail });
    this.world.trace(() => `${job.id} of run ${job.env.SLOTWISE_RUN_ID} is ${detail.status}`);
    const event = { "detail-type": "Batch Job State Change", detail };
    const announce = () => this.lambdas.deliver("jobEvents", event, () => (job.wasAnnounced = true));
    if (job.wasHidden && now < job.visibleAt) this.lambdas.later(job.visibleAt - now, announce);
    else announce();
  }
}
