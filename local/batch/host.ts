import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { type Exit, readClaim, type TakenClaim, voidClaim } from "./claim.ts";
import { Family, type Member, signalAll } from "./family.ts";
import type { NodeEnd, Stop } from "./job.ts";
import { type Cursor, cursorNow } from "./newcomers.ts";
import { LOST, outcomeOf } from "./outcome.ts";
import { isRunning } from "./processes.ts";
import { type SpawnEvent, spawner } from "./spawner.ts";
import { type Launch, wrapperOf } from "./wrapper.ts";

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
  lastSeen(): number;
  /** Called once nothing of the node is left; and again later, if it throws. */
  ended(end: NodeEnd): void;
}

const CANNOT_START = "CannotStartContainerError";
const POLL_MILLISECONDS = 200;
/** How often the processes of a running job are looked for. */
const LOOK_MILLISECONDS = 1_000;
/** A wrapper writes its claim as it creates it, so one that stays empty this long has no wrapper. */
const CLAIM_MILLISECONDS = 5_000;
/** However short the grace, the wrapper has this long after the job's exit to pass on its last output. */
const DRAIN_MILLISECONDS = 1_000;
const START_MILLISECONDS = 1_000;
const STUCK_MILLISECONDS = 30_000;

/**
 * Watches one node from launch to end. It judges only from the claim file and the process table, so it treats a
 * wrapper that it spawned and one that an earlier `serve` left behind alike.
 */
export class Host {
  /** `child` while the spawner is bound to tell of its exit. */
  private wrapper: "unspawned" | "child" | "gone" = "unspawned";
  private failure?: string;
  /** The wrapper died first, so any exit code that follows comes from stopping what it left. */
  private lost = false;
  private spawned?: { pid?: number; cursor?: Cursor };
  /** The wrapper exits with the job's code, which helps when a full disk kept it out of the claim. */
  private wrapperExit?: Exit;
  private family?: Family;
  /** The last look, if it found the job running. */
  private running?: { at: number; keeper: Member };
  private signalledAt?: number;
  /** By `performance.now()`. */
  private killedAt?: number;
  private warned = false;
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
    // A claim can be seen before the spawner has said whether it is this scheduler's.
    if (!stop && this.wrapper === "child" && this.spawned?.pid === undefined) return this.soon();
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
      stage = CANNOT_START;
      this.spawned = { cursor: cursorNow() };
      spawner().spawn(wrapperOf(launch), (event) => this.hear(event));
      this.wrapper = "child";
      return POLL_MILLISECONDS;
    } catch (error) {
      this.failure = `${stage}: ${messageOf(error)}`;
      return 0;
    }
  }

  private hear(event: SpawnEvent): void {
    if (event.kind === "started") {
      this.spawned = { ...this.spawned, pid: event.pid };
      return;
    }
    if (event.kind === "failed") this.failure = `${CANNOT_START}: ${event.message}`;
    if (event.kind === "exited" && event.code !== null) this.wrapperExit = { code: event.code, at: Date.now() };
    if (event.kind === "abandoned" && !this.closed && this.spawned?.pid === undefined)
      this.options.log.warn(`the process that starts jobs ended with ${event.cause}, and will be replaced`);
    this.wrapper = "gone";
    this.examine();
  }

  private follow(claim: TakenClaim, stop: Stop | undefined): number | undefined {
    const isOwn = this.spawned?.pid === claim.leader.pid;
    const isChild = isOwn && this.wrapper === "child";
    const exitOf = ({ exit }: TakenClaim): Exit | undefined => exit ?? (isOwn ? this.wrapperExit : undefined);
    // Only a child tells of its exit. Even that lingers while anything holds the job's pipe.
    const pause = isChild ? LOOK_MILLISECONDS : POLL_MILLISECONDS;
    if (!stop && !exitOf(claim) && !isChild && this.wasJustRunning()) return pause;

    this.family ??= new Family(this.options.claimFile, isOwn ? this.spawned?.cursor : undefined);
    const members = this.family.look(claim);
    this.family.save();
    const keeper = exitOf(claim) ? undefined : keeperOf(claim, members);
    this.running = keeper && { at: performance.now(), keeper };
    if (keeper && !stop) return pause;
    if (keeper) return isStarting(claim, members) ? this.soon() : this.press(claim, members);

    // It may have finished between the two looks.
    const latest = claim.exit ? claim : readClaim(this.options.claimFile);
    if (latest.state !== "taken" || toldMore(claim, latest)) return 0;
    const isWrapperLeft = isChild || members.some(({ pid }) => pid === claim.leader.pid);
    this.lost ||= !exitOf(claim) && !stop && !isWrapperLeft;
    const exit = this.lost ? undefined : exitOf(claim);
    if (members.length > 0) return this.press(claim, members, exit?.at);
    if (this.family.isUnsure || (isChild && !exit)) return this.soon();
    const killed = this.killedAt !== undefined;
    return this.end(
      outcomeOf({
        exit,
        stop,
        killed,
        orphaned: claim.orphaned,
        memoryRanOut: this.options.memoryRanOut,
        lastSeen: this.options.lastSeen,
      }),
    );
  }

  private wasJustRunning(): boolean {
    const { running } = this;
    return running !== undefined && performance.now() - running.at < LOOK_MILLISECONDS && isRunning(running.keeper);
  }

  /** SIGTERM once, then SIGKILL when the grace has run out. The grace counts from the signal, however late that was. */
  private press(claim: TakenClaim, members: Member[], exitedAt?: number): number {
    const since = this.signalledAt ?? this.terminate(claim, members, exitedAt);
    const due = Math.max(since + this.options.graceMilliseconds, (exitedAt ?? 0) + DRAIN_MILLISECONDS);
    if (this.killedAt !== undefined || Date.now() >= due) this.kill(claim, members);
    return this.soon();
  }

  /** Returns when the grace began. */
  private terminate(claim: TakenClaim, members: Member[], exitedAt?: number): number {
    const { leader, main } = claim;
    const outside = members.filter(({ group }) => group !== leader.pid);
    if (exitedAt !== undefined) {
      // The wrapper has sent the command's group SIGTERM, and a second one could cut a checkpoint short.
      const strays = outside.filter(({ group }) => group !== main?.pid);
      if (strays.length === 0) return exitedAt;
      if (this.killedAt === undefined) signalAll(strays, "SIGTERM");
    } else if (this.options.graceMilliseconds > 0) {
      // The wrapper comes first, so that it knows not to send another when the command ends.
      signalAll(
        members.filter(({ group }) => group === leader.pid),
        "SIGTERM",
      );
      signalAll(outside, "SIGTERM");
    }
    this.signalledAt = Date.now();
    this.options.signalled(this.signalledAt);
    return this.signalledAt;
  }

  private kill({ leader, main }: TakenClaim, members: Member[]): void {
    if (this.killedAt === undefined) this.quickLooks = 0;
    this.killedAt ??= performance.now();
    const waited = performance.now() - this.killedAt;
    // A wrapper that is apart from the job ends by itself, once it has written the last output and the exit code.
    const spared = main && waited < DRAIN_MILLISECONDS ? leader.pid : undefined;
    const doomed = members.filter(({ group }) => group !== spared);
    signalAll(doomed, "SIGKILL");
    if (waited < STUCK_MILLISECONDS || this.warned) return;
    this.warned = true;
    const pids = members.map(({ pid }) => pid).join(", ");
    this.options.log.warn(`the job in ${this.options.claimFile} keeps its slot, as SIGKILL has not ended pid ${pids}`);
  }

  private end(end: NodeEnd): undefined {
    this.options.ended(end);
    this.close();
  }

  private soon(): number {
    return Math.min(1.5 ** ++this.quickLooks, POLL_MILLISECONDS);
  }
}

/** A process whose life means that the job's command has not ended, or that its exit code is still to be written. */
function keeperOf({ leader, main, orphaned }: TakenClaim, members: Member[]): Member | undefined {
  const find = (wanted: number): Member | undefined => members.find(({ pid }) => pid === wanted);
  if (!main) return find(leader.pid);
  // Without any wrapper the command's output goes nowhere, so it is not left to run.
  return find(main.parent) ?? (orphaned || find(leader.pid) ? find(main.pid) : undefined);
}

/** While the command is being forked and leaves the wrapper's group, a signal could miss it. */
function isStarting({ leader, mark, main, at }: TakenClaim, members: Member[]): boolean {
  if (!mark || Math.abs(Date.now() - at) > START_MILLISECONDS) return false;
  return !main || members.some(({ pid, group }) => pid === main.pid && group === leader.pid);
}

function toldMore(before: TakenClaim, after: TakenClaim): boolean {
  return (
    before.exit?.code !== after.exit?.code || before.orphaned !== after.orphaned || before.main?.pid !== after.main?.pid
  );
}
