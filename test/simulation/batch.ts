import type * as Batch from "@aws-sdk/client-batch";
import { containersOf, refusal } from "../../local/batch/requests.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import { attemptOf, type SimulatedJob, workerOf } from "./job.ts";
import { JobLives } from "./job-lives.ts";
import type { Lambdas } from "./lambdas.ts";
import type { SimulatedLogs } from "./logs.ts";
import type { World } from "./world.ts";

/** AWS Batch's API, with reads that lag behind and jobs that stay hidden. */
export class SimulatedBatch {
  readonly live = new Set<SimulatedJob>();
  private readonly jobs = new Map<string, SimulatedJob>();
  private readonly byAttempt = new Map<string, SimulatedJob[]>();
  private readonly definitions = new Map<string | undefined, Batch.JobDefinition>();
  private readonly lives: JobLives;

  constructor(
    private readonly world: World,
    lambdas: Lambdas,
    logs: SimulatedLogs,
    private readonly onSubmit: (job: SimulatedJob) => void,
  ) {
    this.lives = new JobLives(world, lambdas, logs, this.live);
  }

  /** The jobs of a run's latest attempt. */
  jobsOf({ id, attempts }: Run): SimulatedJob[] {
    return this.byAttempt.get(`${id} attempt ${attempts.at(-1)?.number}`) ?? [];
  }

  registerJobDefinition = (request: Batch.RegisterJobDefinitionRequest): object => {
    this.definitions.set(request.jobDefinitionName, { ...request, jobDefinitionArn: undefined, revision: 1 });
    return {};
  };

  describeJobDefinitions = (request: Batch.DescribeJobDefinitionsRequest): Batch.DescribeJobDefinitionsResponse => ({
    jobDefinitions: [this.definitions.get(request.jobDefinitionName) ?? []].flat(),
  });

  submitJob = (request: Batch.SubmitJobRequest, isAnswered: boolean): Batch.SubmitJobResponse => {
    const { world } = this;
    const { clock, noise } = world;
    const definition = this.definitions.get(request.jobDefinition);
    if (!definition) throw refusal("Job definition not found");
    const containers = containersOf(request, definition);
    const wasHidden = !isAnswered && world.strikes("hidden job");
    const lag = wasHidden ? noise.between(3, 6) * MINUTE : world.strikes("stale read") ? noise.spread(10, MINUTE) : 0;
    const env = Object.fromEntries((containers[0]?.environment ?? []).map(({ name, value }) => [name, value]));
    const job: SimulatedJob = {
      id: `job-${this.jobs.size + 1}`,
      name: request.jobName ?? "",
      command: containers[0]?.command ?? [],
      env,
      fate: world.chanceOf(workerOf({ env })),
      nodes: definition.nodeProperties ? containers.length : 0,
      queue: request.jobQueue ?? "",
      gpus: containers
        .flatMap(({ resourceRequirements = [] }) => resourceRequirements)
        .reduce((sum, { type, value }) => sum + (type === "GPU" ? Number(value) : 0), 0),
      createdAt: clock.now(),
      wasHidden,
      visibleAt: clock.now() + lag,
      records: [],
    };
    this.onSubmit(job);
    this.jobs.set(job.id, job);
    this.byAttempt.set(attemptOf(job), [...(this.byAttempt.get(attemptOf(job)) ?? []), job]);
    this.lives.begin(job, request, definition);
    return { jobId: job.id, jobName: job.name };
  };

  terminateJob = ({ jobId = "", reason }: Batch.TerminateJobRequest): object => {
    const job = this.jobs.get(jobId);
    if (!job) throw refusal(`Job ${jobId} does not exist`);
    this.lives.terminate(job, reason);
    return {};
  };

  describeJobs = ({ jobs = [] }: Batch.DescribeJobsRequest): Batch.DescribeJobsResponse => {
    const wholes = new Set(jobs.map((id) => id.replace(/#\d+$/, "")));
    const records = [...wholes].flatMap((id) => this.read(this.jobs.get(id)));
    return { jobs: jobs.flatMap((id) => records.findLast(({ jobId }) => jobId === id) ?? []) };
  };

  listJobs = ({ filters }: Batch.ListJobsRequest): Batch.ListJobsResponse => ({
    jobSummaryList: [...this.jobs.values()]
      .filter((job) => job.name === filters?.[0]?.values?.[0] && this.read(job).length > 0)
      .map(({ id, name, createdAt }) => ({ jobId: id, jobName: name, createdAt })),
  });

  /** A job and its nodes as they were at one instant, which may be a little while ago. */
  private read(job: SimulatedJob | undefined): Batch.JobDetail[] {
    const { world } = this;
    const now = world.clock.now();
    if (!job || now < job.visibleAt) return [];
    const recent = job.records.slice(1).filter(({ at }) => now - at < 20 * SECOND).length;
    const missed =
      recent > 0 && world.strikes("stale read") ? world.noise.between(1, Math.min(recent, 1 + job.nodes)) : 0;
    return job.records.slice(0, job.records.length - missed).map(({ detail }) => detail);
  }
}
