import type { JobDefinition, JobDetail, SubmitJobRequest } from "@aws-sdk/client-batch";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { runOf, type SimulatedJob, SKIP_EXIT_CODE } from "./job.ts";
import type { Lambdas } from "./lambdas.ts";
import type { SimulatedLogs } from "./logs.ts";
import type { World } from "./world.ts";

type News = Partial<JobDetail>;

const SUCCESS: News = { status: "SUCCEEDED", container: { exitCode: 0 } };
const ERROR: News = { status: "FAILED", container: { exitCode: 1 } };
const SKIP: News = { status: "FAILED", container: { exitCode: SKIP_EXIT_CODE } };
const NO_MEMORY: News = {
  status: "FAILED",
  container: { exitCode: 137, reason: "OutOfMemoryError: Container killed" },
};
const LOST_HOST: News = { status: "FAILED", statusReason: "Host EC2 (instance i-0) terminated." };
const BROKEN_PULL: News = {
  status: "FAILED",
  statusReason: "Task failed to start",
  container: { reason: "CannotPullContainerError: context canceled" },
};
const TIMEOUT: News = { status: "FAILED", statusReason: "Job attempt duration exceeded timeout" };
const STOPPED_WITH_MAIN: News = { status: "FAILED", container: { exitCode: 143 } };

/** What happens to jobs inside Batch, and the events that tell of it: queueing, slow stops, lost hosts, dying nodes. */
export class JobLives {
  private readonly failureRate: number;

  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly logs: SimulatedLogs,
    private readonly live: Set<SimulatedJob>,
  ) {
    this.failureRate = world.chance.pick([0.05, 0.2, 0.5]);
  }

  begin(job: SimulatedJob, { parameters, timeout }: SubmitJobRequest, { nodeProperties }: JobDefinition): void {
    const { clock } = this.world;
    this.live.add(job);
    const { name: jobName, createdAt } = job;
    this.record(job, job.id, { jobName, parameters, createdAt, nodeProperties, status: "RUNNABLE" });
    const queueing = job.fate.happens(0.1) ? job.fate.spread(SECOND, 2 * MINUTE) : job.fate.spread(10, 2 * SECOND);
    clock.after(queueing, () => this.start(job, (timeout?.attemptDurationSeconds ?? Infinity) * SECOND));
  }

  terminate(job: SimulatedJob, statusReason: string | undefined): void {
    const { world } = this;
    if (job.isTerminated || !this.live.has(job)) return;
    job.isTerminated = true;
    world.clock.after(job.fate.spread(10, world.strikes("slow stop") ? 3 * MINUTE : 2 * SECOND), () => {
      const container = job.startedAt === undefined ? {} : { exitCode: 143 };
      const ending: News = { status: "FAILED", isTerminated: true, statusReason, container };
      this.end(job, ending, ending);
    });
  }

  private start(job: SimulatedJob, timeout: number): void {
    if (job.endedAt !== undefined) return;
    const { world } = this;
    const { clock } = world;
    if (job.nodes === 0 && world.strikes("broken pull")) {
      job.lostItsHost = true;
      this.end(job, BROKEN_PULL, BROKEN_PULL);
      return;
    }
    job.startedAt = clock.now();
    const running: News = { status: "RUNNING", startedAt: job.startedAt };
    const containers = job.nodes > 0 ? nodeIds(job) : [job.id];
    for (const id of containers) this.record(job, id, { ...running, container: { logStreamName: streamOf(id) } });
    if (job.nodes > 0) this.record(job, job.id, running);
    const isLong = job.wasHidden || job.fate.happens(job.env.OUTPUT ? 0.3 : 0.02);
    const duration = world.onBeat(
      isLong
        ? job.fate.between(2, job.wasHidden ? 15 : 4) * MINUTE
        : Number(job.env.SECONDS ?? 0) * SECOND || job.fate.spread(100, 20 * SECOND),
    );
    for (const id of containers) this.logs.open(job, streamOf(id), duration);
    let hangs = false;
    for (const child of nodeIds(job).slice(1)) {
      // The others run until Batch stops them.
      if (!job.fate.happens(0.5)) continue;
      clock.after(duration - job.fate.spread(1, duration), () => {
        if (job.endedAt !== undefined) return;
        const ending = this.drawEnding(job, [ERROR, NO_MEMORY]);
        this.record(job, child, { ...ending, stoppedAt: clock.now() });
        if (ending === SUCCESS) return;
        job.childDiedAt ??= clock.now();
        world.count("child nodes that died");
        // Its peers may wait for it for ever. Nobody is bound to stop a hidden job, so that one ends by itself.
        hangs ||= !job.wasHidden && job.fate.happens(0.5);
      });
    }
    if (timeout < Infinity) clock.after(timeout, () => this.end(job, TIMEOUT, TIMEOUT));
    clock.after(duration, () => {
      if (job.endedAt !== undefined || hangs) return;
      this.end(job, this.drawEnding(job, [ERROR, ERROR, SKIP, NO_MEMORY]), STOPPED_WITH_MAIN);
    });
  }

  private drawEnding(job: SimulatedJob, failures: News[]): News {
    const { world } = this;
    if (!world.strikes("lost host")) return job.fate.happens(this.failureRate) ? job.fate.pick(failures) : SUCCESS;
    job.lostItsHost = true;
    return LOST_HOST;
  }

  /** The main node ends first, then Batch stops the children, and only then does the whole job end. */
  private end(job: SimulatedJob, ending: News, ofChildren: News): void {
    const { clock } = this.world;
    if (job.endedAt !== undefined) return;
    job.endedAt = clock.now();
    if (job.childDiedAt === undefined) job.exitCode = ending.container?.exitCode;
    const finish = (id: string, news: News): void => {
      if (id === job.id && this.live.delete(job)) job.stoppedAt = clock.now();
      if (latest(job, id)?.stoppedAt === undefined) this.record(job, id, { ...news, stoppedAt: clock.now() });
    };
    const whole = job.nodes > 0 ? { ...ending, container: undefined } : ending;
    const [main, ...children] = job.startedAt === undefined ? [] : nodeIds(job);
    if (main === undefined) {
      finish(job.id, whole);
      return;
    }
    finish(main, ending);
    clock.after(job.fate.spread(1, 2 * SECOND), () => {
      for (const child of children) finish(child, ofChildren);
      finish(job.id, whole);
    });
  }

  private record(job: SimulatedJob, jobId: string, news: News): void {
    const now = this.world.clock.now();
    const earlier = latest(job, jobId) ?? { ...job.records[0]?.detail, nodeProperties: undefined };
    const container = (earlier.container ?? news.container) && { ...earlier.container, ...news.container };
    const detail = { ...earlier, jobId, ...news, container } as JobDetail;
    job.records.push({ at: now, detail });
    this.world.trace(() => `${jobId} of run ${runOf(job)} is ${detail.status}`);
    const event = { "detail-type": "Batch Job State Change", detail };
    const onHandled = (): void => {
      job.wasAnnounced ||= detail.stoppedAt === undefined;
      // The end of a node only makes Slotwise ask Batch, whose answer may be stale.
      const namesStream = container?.logStreamName === job.id && (job.nodes === 0 || detail.stoppedAt === undefined);
      if (namesStream) job.streamKnownAt ??= this.world.clock.now();
    };
    const announce = () => this.lambdas.deliver("jobEvents", event, onHandled);
    if (job.wasHidden && now < job.visibleAt) this.lambdas.later(job.visibleAt - now, announce);
    else announce();
  }
}

/** A node has a record of its own once the job has started. */
function nodeIds({ id, nodes }: SimulatedJob): string[] {
  return Array.from({ length: nodes }, (_, node) => `${id}#${node}`);
}

/** A job's, or its main node's, is named after the job. */
function streamOf(id: string): string {
  return id.replace(/#0$/, "");
}

function latest({ records }: SimulatedJob, id: string): JobDetail | undefined {
  return records.findLast(({ detail }) => detail.jobId === id)?.detail;
}
