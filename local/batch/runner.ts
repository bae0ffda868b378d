import type { Stats } from "node:fs";
import { join } from "node:path";
import type * as Batch from "@aws-sdk/client-batch";
import { messageOf, quote } from "../../shared/contract/errors.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { BatchService } from "../../shared/ports/services.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import { type AwsEvent, awsEvent, localArn } from "../aws-event.ts";
import { queuesOf } from "../capacity.ts";
import { systemClock } from "../clock.ts";
import { SparedFolder } from "../spared-folder.ts";
import { NO_SPARES, type SpareKind, type Spares } from "../tables/spares.ts";
import { readClaim } from "./claim.ts";
import { Definitions } from "./definitions.ts";
import { checkGrace } from "./grace.ts";
import { describeJob, hasEnded, type Job, type Plan } from "./job.ts";
import { JobFiles } from "./job-files.ts";
import { noteAlive } from "./last-seen.ts";
import { nodeFiles } from "./launch.ts";
import { type JobContext, LiveJob } from "./live-job.ts";
import { type LogFile, LogTimes } from "./log-times.ts";
import { pinCards } from "./named-cards.ts";
import { Placer, type PlacerOptions } from "./placer.ts";
import { freePort } from "./ports.ts";
import { countOomKills, type Leader } from "./processes.ts";
import { mendJob, recoverJobs } from "./recover.ts";
import { containersOf, oversizedOverrides, refusal } from "./requests.ts";
import { spawner } from "./spawner.ts";
import { Tenants } from "./tenants.ts";

export interface RunnerOptions extends PlacerOptions {
  home: string;
  /** Must not reject. */
  emit(event: AwsEvent<Batch.JobDetail>): Promise<void>;
  /** Between SIGTERM and SIGKILL, for a job that names no grace. */
  graceSeconds: number;
  spares?(kind: SpareKind): Spares;
  countOomKills?(): number | undefined;
}

const PAGE = 100;
const MEND_MILLISECONDS = 2 * SECOND;

/** AWS Batch for one machine, where a job is a process. It keeps real time, as its processes do. */
export class Runner implements BatchService {
  readonly tenants: Tenants;
  private readonly files: JobFiles;
  private readonly definitions: Definitions;
  private readonly queues: Map<string, Card[]>;
  private readonly context: JobContext;
  private readonly placer: Placer;
  /** Oldest first. */
  private readonly live = new Map<string, LiveJob>();
  private readonly ports = new Set<number>();
  private readonly logTimes = new LogTimes((stream) => this.logStream(stream));
  private mending?: NodeJS.Timeout;
  private closed = false;

  /** Reads the jobs that an earlier runner left, and leaves them alone until `adopt`. */
  constructor(private readonly options: RunnerOptions) {
    const { home, machine, log, graceSeconds, spares = () => NO_SPARES } = options;
    this.files = new JobFiles(join(home, "jobs"), spares("jobs"));
    const definitions = new SparedFolder(join(home, "jobs", "definitions"), spares("definitions"));
    definitions.mend(log);
    this.definitions = new Definitions(definitions);
    this.queues = new Map(queuesOf(machine).map(({ computeClass, gpus }) => [computeClass.queue, gpus]));
    this.context = {
      files: this.files,
      logTimes: this.logTimes,
      log,
      graceSeconds,
      cards: machine.gpus,
      countOomKills: options.countOomKills ?? countOomKills,
      emit: async (detail) => {
        await options.emit(awsEvent(systemClock, "aws.batch", "Batch Job State Change", detail));
        if (detail.stoppedAt && !this.closed) this.files.dropSpare(detail.jobId ?? "");
      },
      release: (job) => {
        const { plan } = job;
        this.tenants.depart(job);
        this.live.delete(plan.id);
        if (plan.multiNode) this.ports.delete(plan.multiNode.port);
        this.placer.jobLeft();
      },
    };
    const jobs = (): LiveJob[] => [...this.live.values()];
    this.tenants = new Tenants(this.files, jobs);
    for (const job of recoverJobs(this.files, log)) this.admit(job);
    this.placer = new Placer(jobs, this.queues, options);
  }

  /** Takes over the jobs that an earlier runner left. Call it before any request. */
  adopt(): void {
    // Now, so that the first job does not wait for it.
    spawner();
    for (const job of [...this.live.values()]) if (job.started || hasEnded(job)) job.watch();
    this.mending = setInterval(() => this.mendFiles(), MEND_MILLISECONDS).unref();
    this.placeWaiting();
  }

  submitJob = async (request: Batch.SubmitJobRequest): Promise<Batch.SubmitJobResponse> => {
    const { jobName: name = "", jobQueue: queue = "" } = request;
    const definition = this.definitions.find(request.jobDefinition);
    if (!definition) throw refusal(`JobDefinition ${quote(request.jobDefinition)} does not exist`);
    if (!this.queues.has(queue)) throw refusal(`JobQueue ${quote(queue)} does not exist`);
    const { containers, granted } = pinCards(containersOf(request, definition), this.options.machine.gpus);
    for (const container of containers) checkGrace(container);
    const multiNode = definition.nodeProperties && {
      mainNode: definition.nodeProperties.mainNode ?? 0,
      port: await freePort((port) => this.ports.has(port) || !this.ports.add(port)),
    };
    this.checkOpen();
    const plan: Plan = {
      id: this.files.idsNamed(name).free,
      name,
      queue,
      definition: definition.jobDefinitionArn ?? "",
      parameters: { ...definition.parameters, ...request.parameters },
      tags: request.tags,
      timeoutSeconds: (request.timeout ?? definition.timeout)?.attemptDurationSeconds,
      createdAt: Date.now(),
      containers,
      granted,
      multiNode,
    };
    const record = { plan, progress: { nodes: containers.map(() => ({ devices: [] })) } };
    this.files.create(record);
    const job = this.admit(record);
    const oversized = oversizedOverrides(request);
    if (oversized) job.fail(oversized);
    else this.placeWaiting();
    return { jobId: plan.id, jobName: name, jobArn: localArn("batch", `job/${plan.id}`) };
  };

  describeJobs = async ({ jobs = [] }: Batch.DescribeJobsRequest): Promise<Batch.DescribeJobsResponse> => {
    if (jobs.length > PAGE) throw refusal(`DescribeJobs takes at most ${PAGE} ids`);
    return { jobs: jobs.flatMap((id) => this.describe(id) ?? []) };
  };

  listJobs = async (request: Batch.ListJobsRequest): Promise<Batch.ListJobsResponse> => {
    const found = this.select(request).sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
    const from = Number(request.nextToken ?? 0);
    const to = from + Math.min(request.maxResults ?? PAGE, PAGE);
    const jobSummaryList = found.slice(from, to).map((job) => {
      const { jobId, jobArn, jobName, jobDefinition, status, statusReason, createdAt, startedAt, stoppedAt } = job;
      const container = job.container && { exitCode: job.container.exitCode, reason: job.container.reason };
      return {
        jobId,
        jobArn,
        jobName,
        jobDefinition,
        status,
        statusReason,
        createdAt,
        startedAt,
        stoppedAt,
        container,
      };
    });
    return { jobSummaryList, nextToken: to < found.length ? String(to) : undefined };
  };

  terminateJob = async ({ jobId = "", reason }: Batch.TerminateJobRequest): Promise<object> => {
    if (!reason) throw refusal("TerminateJob needs a reason");
    this.checkOpen();
    const job = this.live.get(jobId.replace(/#\d+$/, ""));
    if (job) mendJob(this.files, job.plan.id, this.options.log);
    job?.terminate(reason);
    return {};
  };

  registerJobDefinition: BatchService["registerJobDefinition"] = async (request) => this.definitions.register(request);

  describeJobDefinitions: BatchService["describeJobDefinitions"] = async (request) =>
    this.definitions.describe(request);

  /** The file behind a log stream's name, and a way for its reader to tell how long it was. */
  logStream(name: string): (LogFile & { saw(stats: Stats): void }) | undefined {
    const [, id = "", index] = /^(.+)\/(\d+)$/.exec(name) ?? [];
    const folder = this.files.folderOf(id);
    if (!folder) return undefined;
    const node = this.live.get(id)?.progress.nodes[Number(index)];
    const file = nodeFiles(folder, Number(index)).logFile;
    return { file, ended: !node || node.end !== undefined, saw: (stats) => this.logTimes.saw(name, file, stats) };
  }

  /** The wrappers that are running: each is a node's host, and leads its process group. */
  hosts(): { job: Batch.JobDetail; node: number; leader: Leader; claimFile: string }[] {
    return [...this.live.values()].flatMap((job) =>
      job.progress.nodes.flatMap(({ end }, node) => {
        const { claimFile } = nodeFiles(this.files.liveFolder(job.plan.id), node);
        const claim = readClaim(claimFile);
        return !end && claim.state === "taken" ? { job: describeJob(job), node, leader: claim.leader, claimFile } : [];
      }),
    );
  }

  liveJobs(): Batch.JobDetail[] {
    return [...this.live.values()].map((job) => describeJob(job));
  }

  /** The cards that a job holds or waits for without a grant, each with the job's run. */
  takenCards(): Map<number, string> {
    return this.placer.takenCards();
  }

  /** Starts every waiting job that can start. */
  placeWaiting(): void {
    this.placer.placeWaiting();
  }

  expire(before: number): Promise<void> {
    return this.files.expire(before);
  }

  /** Lets go of the jobs, which keep running. */
  close(): void {
    this.closed = true;
    this.placer.close();
    clearInterval(this.mending);
    this.logTimes.close();
    for (const job of this.live.values()) job.close();
  }

  private checkOpen(): void {
    if (this.closed) throw new Error("the scheduler is stopping");
  }

  private mendFiles(): void {
    try {
      for (const [id, { started }] of this.live) {
        mendJob(this.files, id, this.options.log);
        if (started) noteAlive(this.files.liveFolder(id));
      }
    } catch (error) {
      this.options.log.error(`cannot put back a job's files: ${messageOf(error)}`);
    }
  }

  private admit(record: Job): LiveJob {
    const job = new LiveJob(record, this.context);
    this.live.set(job.plan.id, job);
    if (job.plan.multiNode) this.ports.add(job.plan.multiNode.port);
    return job;
  }

  private describe(reference: string): Batch.JobDetail | undefined {
    const [, id = "", node] = /^([^#]+)(?:#(\d+))?$/.exec(reference) ?? [];
    const job = this.live.get(id) ?? this.files.read(id);
    if (!job || node === undefined) return job && describeJob(job);
    return job.plan.multiNode && job.plan.containers[Number(node)] && describeJob(job, Number(node));
  }

  private select({ jobQueue, jobStatus = "RUNNING", filters = [] }: Batch.ListJobsRequest): Batch.JobDetail[] {
    if (!jobQueue) throw refusal("ListJobs needs a jobQueue");
    const [filter] = filters;
    if (filters.length > 1 || (filter && filter.name !== "JOB_NAME")) throw refusal("The one filter is JOB_NAME");
    const name = filter?.values?.[0]?.toLowerCase();
    const prefix = name?.endsWith("*") ? name.slice(0, -1) : undefined;
    const needsEnded = prefix !== undefined || jobStatus === "SUCCEEDED" || jobStatus === "FAILED";
    const ids =
      name !== undefined && prefix === undefined
        ? this.files.idsNamed(name).taken
        : [...this.live.keys(), ...(needsEnded ? this.files.endedIds() : [])];
    return ids
      .flatMap((id) => this.describe(id) ?? [])
      .filter((job) => job.jobQueue === jobQueue)
      .filter((job) => (filter ? job.jobName?.toLowerCase().startsWith(prefix ?? "") : job.status === jobStatus));
  }
}
