import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import type { NodeEnd, Stop } from "./job.ts";
import { hasSurvivors, isRunning, type Leader, signalAll } from "./processes.ts";
import { type Claim, type Launch, readClaim, spawnWrapper, voidClaim } from "./wrapper.ts";

export interface HostOptions {
  claimFile: string;
  graceMilliseconds: number;
  /** When an earlier scheduler sent SIGTERM. */
  signalledAt?: number;
  log: Log;
  prepare(): Launch;
  stopRequest(): Stop | undefined;
  signalled(at: number): void;
  /** Whether the kernel has killed anything for memory since the job started. */
  memoryRanOut(): boolean;
  /** Called once nothing of the node is left; and again later, if it throws. */
  ended(end: NodeEnd): void;
}

const KILLED = 137;
const POLL_MILLISECONDS = 200;
const CHILD_POLL_MILLISECONDS = 1_000;
/** A wrapper writes its claim as it creates it, so one that stays empty this long has no wrapper. */
const CLAIM_MILLISECONDS = 5_000;
/** However short the grace, the wrapper has this long after the job's exit to pass on its last output. */
const DRAIN_MILLISECONDS = 1_000;
/** File times come from a coarser clock than `Date.now()`. */
const FILE_CLOCK_LAG_MILLISECONDS = 20;
const LOST = "Host EC2 (this machine) terminated: the job's process is gone and left no exit code.";

/**
 * Watches one node from launch to end. It judges only from the claim file and the process table, so it treats a
 * wrapper that it spawned and one that an earlier `serve` left behind alike.
 */
export class Host {
  private wrapper: "unspawned" | "child" | "gone" = "unspawned";
  private failure?: string;
  /** The wrapper died first, so any exit code that follows comes from stopping what it left. */
  private lost = false;
  /** The wrapper exits with the job's code, which helps when a full disk kept it out of the claim. */
  private wrapperExit?: { pid?: number; code: number; at: number };
  private signalledAt?: number;
  private killed = false;
  private quickLooks = 0;
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(private readonly options: HostOptions) {
    this.signalledAt = options.signalledAt;
  }

  /** Does whatever is due, and arranges the next look. */
  examine(): void {
    clearTimeout(this.timer);
    if (this.closed) return;
    let delay: number | undefined;
    try {
      delay = this.step();
    } catch (error) {
      this.options.log.error(`cannot follow the job in ${this.options.claimFile}: ${messageOf(error)}`);
      delay = 5_000;
    }
    if (delay !== undefined && !this.closed) this.timer = setTimeout(() => this.examine(), delay);
  }

  /** Stops watching. The job goes on. */
  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  /** Returns the milliseconds to the next look, or nothing once the node has ended. */
  private step(): number | undefined {
    const claim = readClaim(this.options.claimFile);
    const stop = this.options.stopRequest();
    if (claim.state === "taken") return this.follow(claim, stop);
    if (claim.state === "half-written" && Date.now() - claim.at < CLAIM_MILLISECONDS) return this.soon();
    if (claim.state === "open") {
      if (!stop && this.wrapper === "unspawned") return this.launch();
      if (!stop && this.wrapper === "child") return this.soon();
      if (!voidClaim(this.options.claimFile)) return this.soon();
    }
    const statusReason = stop?.reason ?? (this.failure ? "Task failed to start" : LOST);
    return this.end({
      at: Date.now(),
      succeeded: stop?.succeeded ?? false,
      statusReason,
      containerReason: this.failure,
    });
  }

  private launch(): number | undefined {
    this.wrapper = "gone";
    let stage = "ResourceInitializationError";
    try {
      const launch = this.options.prepare();
      stage = "CannotStartContainerError";
      const child = spawnWrapper(launch);
      this.wrapper = "child";
      child.once("error", (error) => {
        this.failure = `${stage}: ${error.message}`;
        this.wrapper = "gone";
        this.examine();
      });
      child.once("exit", (code) => {
        if (code !== null) this.wrapperExit = { pid: child.pid, code, at: Date.now() };
        this.wrapper = "gone";
        this.examine();
      });
      return POLL_MILLISECONDS;
    } catch (error) {
      this.failure = `${stage}: ${messageOf(error)}`;
      return 0;
    }
  }

  private follow(claim: Claim & { state: "taken" }, stop: Stop | undefined): number | undefined {
    const { leader } = claim;
    let exit = claim.exit ?? (this.wrapperExit?.pid === leader.pid ? this.wrapperExit : undefined);
    if (!exit && isRunning(leader)) {
      if (stop) return this.press(leader);
      // The wrapper lingers while anything holds the job's pipe, so its exit is not the only thing to wait for.
      return this.wrapper === "child" ? CHILD_POLL_MILLISECONDS : POLL_MILLISECONDS;
    }
    if (!exit) {
      // It may have finished between the two looks.
      const latest = readClaim(this.options.claimFile);
      if (latest.state === "taken") exit = latest.exit;
      this.lost ||= !exit && !stop;
    }
    if (this.lost) exit = undefined;
    if (hasSurvivors(leader, stop !== undefined || exit?.code !== 0)) return this.press(leader, exit?.at);
    return this.end(this.outcome(exit, stop));
  }

  /** SIGTERM once, then SIGKILL when the grace has run out. The grace counts from the signal, however late that was. */
  private press(leader: Leader, exitedAt?: number): number {
    // After an exit the wrapper has sent its group SIGTERM, and a second one could cut a checkpoint short.
    const byWrapper = exitedAt !== undefined && hasSurvivors(leader, false) ? exitedAt : undefined;
    const since = this.signalledAt ?? byWrapper ?? this.terminate(leader);
    if (
      this.killed ||
      Date.now() >= Math.max(since + this.options.graceMilliseconds, (exitedAt ?? 0) + DRAIN_MILLISECONDS)
    ) {
      this.killed = true;
      signalAll(leader, "SIGKILL");
    }
    return this.soon();
  }

  private terminate(leader: Leader): number {
    if (this.options.graceMilliseconds > 0 && !this.killed) signalAll(leader, "SIGTERM");
    this.signalledAt = Date.now();
    this.options.signalled(this.signalledAt);
    return this.signalledAt;
  }

  private outcome(exit: { code: number; at: number } | undefined, stop: Stop | undefined): NodeEnd {
    const at = exit?.at ?? Date.now();
    // A job that had finished before it was told to stop keeps its own result.
    if (stop && !(exit && exit.at < stop.at - FILE_CLOCK_LAG_MILLISECONDS)) {
      const exitCode = exit?.code ?? (this.killed ? KILLED : undefined);
      return { at: Math.max(at, stop.at), succeeded: stop.succeeded ?? false, statusReason: stop.reason, exitCode };
    }
    if (!exit) return { at, succeeded: false, statusReason: LOST };
    const outOfMemory = exit.code === KILLED && this.options.memoryRanOut();
    return {
      at,
      succeeded: exit.code === 0,
      statusReason: "Essential container in task exited",
      exitCode: exit.code,
      containerReason: outOfMemory ? "OutOfMemoryError: Container killed due to memory usage" : undefined,
    };
  }

  private end(end: NodeEnd): undefined {
    this.options.ended(end);
    this.close();
  }

  private soon(): number {
    return Math.min(1.5 ** ++this.quickLooks, POLL_MILLISECONDS);
  }
}
