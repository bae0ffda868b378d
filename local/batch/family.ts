import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { HOME_FORMAT } from "../home-format.ts";
import { readClaim, type TakenClaim } from "./claim.ts";
import { marksOf } from "./marks.ts";
import { type Cursor, cursorNow, newcomers } from "./newcomers.ts";
import { BOOT_ID, type Process, processOf, processTime, send } from "./processes.ts";

export interface Member extends Process {
  /** What to signal: its group if that is all the job's, which reaches a child being forked too, or else itself. */
  target: number;
}

/** What a later scheduler could not work out again. */
interface Seen {
  births: [pid: number, birth: string][];
  sessions: number[];
}

/** No id is given out twice, to the leaders of two sessions, within this time. */
const REUSE_MILLISECONDS = 2_000;
/** A process that is in `exec` for longer than this hangs, and need not be the job's. */
const EXEC_MILLISECONDS = 2_000;
const MOST_ROUNDS = 4;
const SCHEDULER = processOf(process.pid);

/**
 * The processes of one node: those in a session that it started, those that carry its mark, the descendants of either,
 * and whatever was once found so. A stranger never becomes one of them, so each look is only at the new processes.
 */
export class Family {
  private births: Map<number, string>;
  /** Each with when it last had a member. */
  private readonly sessions: Map<number, number>;
  private unsureSince?: number;
  private unsaved = false;
  /** Of the last two looks. Each id is tried twice, because it is given out a moment before its process shows. */
  private cursors: [Cursor | undefined, Cursor | undefined];
  private readonly file: string;

  /** `spawnedAt` is from just before the wrapper was, if this scheduler did that. */
  constructor(claimFile: string, spawnedAt?: Cursor) {
    this.file = `${claimFile}.seen`;
    const { births, sessions } = readSeen(this.file);
    this.births = new Map(births);
    this.sessions = new Map(sessions.map((session) => [session, -Infinity]));
    this.cursors = [spawnedAt, spawnedAt];
  }

  /** Whether the last look met a process that it could not place yet. */
  get isUnsure(): boolean {
    return this.unsureSince !== undefined && performance.now() - this.unsureSince < EXEC_MILLISECONDS;
  }

  /** The members that are alive. */
  look(claim: TakenClaim): Member[] {
    if (!claim.leader.birth.startsWith(BOOT_ID)) return [];
    let [from] = this.cursors;
    let to = cursorNow();
    let found = this.gather(claim, from, to);
    // The last member may have forked and ended while the ids were being tried.
    for (let round = 1; found.members.length === 0 && !found.unsure && round < MOST_ROUNDS; round++) {
      [from, to] = [to, cursorNow()];
      if (to && to.lastPid === from?.lastPid) break;
      found = this.gather(claim, from, to);
    }
    this.unsureSince = found.unsure ? (this.unsureSince ?? performance.now()) : undefined;
    if (!this.isUnsure) this.cursors = [this.cursors[1] ?? to, to];
    return found.members;
  }

  /** Writes down new members, for the next scheduler. */
  save(): void {
    if (!this.unsaved) return;
    const seen: Seen = { births: [...this.births], sessions: [...this.sessions.keys()] };
    try {
      writeFileSync(`${this.file}.new`, JSON.stringify({ format: HOME_FORMAT, ...seen }));
      renameSync(`${this.file}.new`, this.file);
      this.unsaved = false;
    } catch {
      // A full disk must not keep a job from being stopped. The next look tries again.
    }
  }

  private gather(claim: TakenClaim, from?: Cursor, to?: Cursor): { members: Member[]; unsure: boolean } {
    const { leader, mark } = claim;
    const now = processTime(Date.now());
    const known = new Map([...this.births, [leader.pid, leader.birth]]);
    const table = new Map(newcomers(from, to, leader.startedAt).map((process) => [process.pid, process]));
    for (const pid of known.keys()) {
      const process = table.get(pid) ?? processOf(pid);
      if (process) table.set(pid, process);
    }
    const ownGroup = SCHEDULER && SCHEDULER.startedAt > leader.startedAt ? leaveOutScheduler(table) : undefined;
    const processes = [...table.values()];
    const family = new Set(processes.filter(({ pid, birth }) => known.get(pid) === birth));
    const sessions = new Set(this.heldSessions(claim, processes, family));
    for (const process of processes) if (sessions.has(process.session)) family.add(process);
    addKin(family, sessions, processes);

    let unsure = false;
    /** Processes of other jobs. Their children need not be asked, as they would not be orphans of this one. */
    const others = new Set<number>();
    for (const process of mark ? processes : []) {
      if (family.has(process) || process.zombie) continue;
      const marks = others.has(process.parent) ? [] : marksOf(process.pid);
      if (!marks) unsure = true;
      else if (marks.some((each) => each === mark)) addKin(family.add(process), sessions, processes);
      else if (marks.length > 0 || others.has(process.parent)) others.add(process.pid);
    }

    const alive = [...family].filter(({ zombie }) => !zombie);
    // The wrapper's own shells and the command are found from the claim.
    const isNews = ({ pid, birth, session }: Process): boolean =>
      known.get(pid) !== birth && pid !== claim.main?.pid && !(claim.main && session === leader.pid);
    this.unsaved ||= alive.some(isNews);
    this.births = new Map(alive.map(({ pid, birth }) => [pid, birth]));
    for (const session of sessions) this.sessions.set(session, now);
    for (const [session, heldAt] of this.sessions) if (now - heldAt > REUSE_MILLISECONDS) this.sessions.delete(session);
    const members = alive.map((process) => {
      const isWhole = sessions.has(process.session) && process.group !== ownGroup;
      return { ...process, target: isWhole ? -process.group : process.pid };
    });
    return { members, unsure };
  }

  /** The sessions that are still the job's. Once one has emptied, its id can go to a stranger's. */
  private heldSessions(claim: TakenClaim, processes: Process[], family: Set<Process>): number[] {
    const claimed = [claim.leader.pid, ...(claim.main ? [claim.main.pid] : [])];
    const claimedAt = processTime(claim.at);
    return [...claimed, ...this.sessions.keys()].filter((session) => {
      const inside = processes.filter((process) => process.session === session);
      if (inside.some((process) => family.has(process))) return true;
      const isMainAlive = session === claim.main?.pid && !claim.exit;
      if (!isMainAlive && inside.some(({ pid }) => pid === session)) return false;
      const heldAt = Math.max(claimedAt, this.sessions.get(session) ?? -Infinity);
      return inside.some(({ startedAt }) => startedAt <= heldAt + REUSE_MILLISECONDS);
    });
  }
}

/** One look at a node that somebody else follows. */
export function membersOf(claimFile: string): Member[] {
  const claim = readClaim(claimFile);
  return claim.state === "taken" ? new Family(claimFile).look(claim) : [];
}

/** Each member gets the signal once. */
export function signalAll(members: Member[], signal: NodeJS.Signals): void {
  for (const target of new Set(members.map((member) => member.target))) send(target, signal);
}

/** Adds the members' descendants, and the sessions that members lead with everything in them. */
function addKin(family: Set<Process>, sessions: Set<number>, processes: Process[]): void {
  for (const { pid, session } of family) {
    if (session === pid) sessions.add(pid);
    for (const other of processes)
      if (other.parent === pid || (session === pid && other.session === pid)) family.add(other);
  }
}

/** The job may have restarted its own scheduler, which must not stop itself. Returns the scheduler's group. */
function leaveOutScheduler(table: Map<number, Process>): number | undefined {
  const own = new Set([process.pid]);
  for (const pid of own) {
    table.delete(pid);
    for (const other of table.values()) if (other.parent === pid) own.add(other.pid);
  }
  return SCHEDULER?.group;
}

function readSeen(file: string): Seen {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "{}";
  try {
    const { births = [], sessions = [] }: Partial<Seen> = JSON.parse(text);
    return { births, sessions };
  } catch {
    // Torn by a power cut, which no process has survived.
    return { births: [], sessions: [] };
  }
}
