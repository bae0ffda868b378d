import type { JobDetail } from "@aws-sdk/client-batch";
import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { DAY, SECOND } from "../../shared/contract/units.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import { graceOf } from "./grace.ts";
import { Host } from "./host.ts";
import { describeJob, hasEnded, type Job, type NodeEnd, type Progress, type Stop, streamName } from "./job.ts";
import type { JobFiles } from "./job-files.ts";
import { lastSeen } from "./last-seen.ts";
import { nodeFiles, prepareLaunch } from "./launch.ts";
import type { LogTimes } from "./log-times.ts";

/** What a live job needs from the runner. */
export interface JobContext {
  files: JobFiles;
  logTimes: LogTimes;
  log: Log;
  /** For a job that names none. */
  graceSeconds: number;
  cards: Card[];
  countOomKills(): number | undefined;
  emit(detail: JobDetail): Promise<void>;
  /** The job has ended, and its GPUs are free. */
  release(job: LiveJob): void;
}

/** A job from submission to its end. Each change is on disk before anything acts on it. */
export class LiveJob implements Job {
  readonly plan: Job["plan"];
  progress: Progress;
  waitsFor?: string;
  private hosts: Host[] = [];
  private timer?: NodeJS.Timeout;
  private deliveries: Promise<void> = Promise.resolve();

  constructor(
    job: Job,
    private readonly context: JobContext,
  ) {
    this.plan = job.plan;
    this.progress = job.progress;
  }

  get started(): boolean {
    return this.progress.startedAt !== undefined;
  }

  hold(waitsFor: string): void {
    if (this.waitsFor === waitsFor) return;
    this.waitsFor = waitsFor;
    this.announce();
  }

  start(devices: number[][]): void {
    const nodes = devices.map((own) => ({ devices: own }));
    this.change({ startedAt: Date.now(), oomKills: this.context.countOomKills(), nodes });
    this.announce();
    if (this.plan.multiNode) for (const index of nodes.keys()) this.announce(index);
    this.watch({ isNew: true });
  }

  /** Ends a job that has not started. */
  fail(statusReason: string, terminated?: true): void {
    const end = { at: Date.now(), succeeded: false, statusReason };
    this.change({ terminated, nodes: this.progress.nodes.map((node) => ({ ...node, end })) });
    this.finish();
  }

  terminate(reason: string): void {
    if (this.started) this.stop({ at: Date.now(), reason }, true);
    else this.fail(reason, true);
  }

  /** Launches the nodes of a started job, or takes over those that are already there. */
  watch({ isNew = false } = {}): void {
    if (hasEnded(this)) return void this.finish();
    const { files, logTimes, log, graceSeconds, cards, countOomKills } = this.context;
    const folder = files.liveFolder(this.plan.id);
    const watchNode = (index: number): Host =>
      new Host({
        claimFile: nodeFiles(folder, index).claimFile,
        graceMilliseconds: (graceOf(this.plan.containers[index]) ?? graceSeconds) * SECOND,
        signalledAt: this.progress.nodes[index]?.signalledAt,
        log,
        prepare: () => prepareLaunch(this, index, folder, cards),
        stopRequest: () => this.progress.nodes[index]?.stop,
        signalled: (signalledAt) =>
          this.change({
            nodes: this.progress.nodes.map((node, other) => (other === index ? { ...node, signalledAt } : node)),
          }),
        memoryRanOut: () => (countOomKills() ?? 0) > (this.progress.oomKills ?? Infinity),
        lastSeen: () => lastSeen(folder, nodeFiles(folder, index).logFile, this.progress.startedAt),
        ended: (end) => this.endNode(index, end),
      });
    this.hosts = this.progress.nodes.flatMap((node, index) => (node.end ? [] : watchNode(index)));
    for (const index of this.progress.nodes.keys()) logTimes.watch(streamName(this.plan.id, index), isNew);
    this.armTimeout();
    this.examine();
  }

  close(): void {
    clearTimeout(this.timer);
    for (const host of this.hosts) host.close();
  }

  private examine(): void {
    for (const host of this.hosts) host.examine();
  }

  private armTimeout(): void {
    const { startedAt } = this.progress;
    if (!this.plan.timeoutSeconds || startedAt === undefined) return;
    const left = startedAt + this.plan.timeoutSeconds * SECOND - Date.now();
    // Timers overflow after 24 days. The least delay lets a job that ended during downtime be seen first.
    this.timer = setTimeout(() => (left > DAY ? this.armTimeout() : this.timeOut()), Math.max(1, Math.min(left, DAY)));
  }

  private timeOut(): void {
    try {
      this.stop({ at: Date.now(), reason: "Job attempt duration exceeded timeout" });
    } catch (error) {
      this.context.log.error(`cannot stop job ${this.plan.name}: ${messageOf(error)}`);
      this.timer = setTimeout(() => this.timeOut(), 5 * SECOND);
    }
  }

  private stop(stop: Stop, terminated?: true): void {
    if (this.progress.nodes.every((node) => node.stop ?? node.end)) return;
    this.change({ terminated, nodes: this.progress.nodes.map((node) => (node.end ? node : { stop, ...node })) });
    this.examine();
  }

  private endNode(index: number, reported: NodeEnd): void {
    const end = { ...reported, at: Math.max(reported.at, this.progress.startedAt ?? 0) };
    const isMain = index === (this.plan.multiNode?.mainNode ?? 0);
    const stop = { at: Date.now(), reason: "The main node has ended", succeeded: end.succeeded };
    const nodes = this.progress.nodes.map((node, other) => {
      if (other === index) return { ...node, end };
      return isMain && !node.end ? { stop, ...node } : node;
    });
    this.change({ nodes });
    if (this.plan.multiNode) this.announce(index);
    if (hasEnded(this)) this.finish();
    else if (isMain) queueMicrotask(() => this.examine());
  }

  private finish(): void {
    this.context.files.archive(this.plan.id);
    this.close();
    this.announce();
    this.context.release(this);
  }

  private change(changes: Partial<Progress>): void {
    const progress = { ...this.progress, ...changes };
    this.context.files.save({ plan: this.plan, progress });
    this.progress = progress;
  }

  /** One job's events go out one at a time, so that their handlers do not fight over its run. */
  private announce(nodeIndex?: number): void {
    const detail = describeJob(this, nodeIndex);
    this.deliveries = this.deliveries.then(() => this.context.emit(detail));
  }
}
