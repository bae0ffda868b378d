import type { ChangeRequest } from "../../shared/contract/schema/change.ts";
import type { ScheduleInput } from "../../shared/contract/schema/schedule.ts";
import { isActive, isEnded } from "../../shared/contract/schema/status.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import { isWithin, type Records } from "./records.ts";
import type { World } from "./world.ts";

/** When a request may have taken effect. Without an answer, or with "not done yet", that is any time from `sentAt`. */
export interface Span {
  sentAt: number;
  answeredAt?: number;
  /** The answer was that it is done, and no refusal. */
  isDone?: boolean;
}

/** `delay` is an edit of the delay, and `edit` any other. */
export type RunWish = Pick<ChangeRequest, "ids" | "group" | "status" | "force" | "fresh" | "user" | "project"> & {
  action: ChangeRequest["action"] | "edit" | "delay";
  seconds?: number;
  /** Who asked, unless it was an admin. It selects only their own. */
  onlyOf?: string;
};

export interface RunRequest extends RunWish, Span {
  /** The number of its change, once answered. */
  number?: number;
  /** The entries that fitted its selection at some moment before the answer. It must touch no others. */
  selected: Set<string>;
  /** The runs that it named and that have been waiting ever since it was sent. Once done, it has reached them. */
  waiting: Set<string>;
}

export type ScheduleWish = { schedule: string } & (
  | { action: "define"; definition: ScheduleInput }
  | { action: "pause" | "resume" | "remove" }
);
export type ScheduleRequest = ScheduleWish & Span;

/** Otherwise the two overlap or come the other way round, and `first` may have had the last word. */
export function isBefore(first: Span, second: Span): boolean {
  return first.answeredAt !== undefined && first.answeredAt < second.sentAt;
}

/** What people have asked for, kept apart from the tables so that the scheduler can be held to it. */
export class Asked {
  readonly ofRuns: RunRequest[] = [];
  readonly ofSchedules: ScheduleRequest[] = [];
  /** The ids that submits returned. */
  readonly accepted = new Set<string>();
  /** The names of the executions that somebody stopped. */
  readonly stoppedExecutions = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly records: Records,
  ) {}

  aboutRuns(wish: RunWish): RunRequest {
    const request: RunRequest = { ...wish, sentAt: this.world.clock.now(), selected: new Set(), waiting: new Set() };
    for (const entry of this.records.entries.values()) {
      if (!selects(request, entry)) continue;
      request.selected.add(entry.id);
      if (wish.ids && isWaiting(entry)) request.waiting.add(entry.id);
    }
    this.ofRuns.push(request);
    return request;
  }

  aboutSchedule(wish: ScheduleWish): ScheduleRequest {
    const request = { ...wish, sentAt: this.world.clock.now() };
    this.ofSchedules.push(request);
    return request;
  }

  forRun(id: string, action?: RunWish["action"]): RunRequest[] {
    return this.ofRuns.filter((request) => request.action === (action ?? request.action) && request.selected.has(id));
  }

  forSchedule(name: string, ...actions: ScheduleWish["action"][]): ScheduleRequest[] {
    return this.ofSchedules.filter(({ schedule, action }) => schedule === name && actions.includes(action));
  }

  definitionsOf(name: string): (Span & { definition: ScheduleInput })[] {
    return this.ofSchedules.filter((request) => request.action === "define").filter((each) => each.schedule === name);
  }

  /** Comes before the checks of a write. */
  widen(entry: Entry): void {
    for (const request of this.ofRuns) {
      if (request.answeredAt === undefined && selects(request, entry)) request.selected.add(entry.id);
    }
  }

  /** Comes after them, so that the check of a grant still sees what the run was waiting under. */
  narrow(entry: Entry): void {
    if (!isWaiting(entry)) for (const request of this.ofRuns) request.waiting.delete(entry.id);
  }
}

function isWaiting({ kind, status }: Entry): boolean {
  return kind === "run" && !isEnded(status) && !isActive(status);
}

function selects({ ids, group, status, user, project, onlyOf }: RunWish, entry: Entry): boolean {
  const groups = entry.kind === "run" ? [entry.given.group ?? "default"] : entry.groups;
  return (
    (ids?.some((id) => isWithin(entry.id, id)) ?? true) &&
    [user, onlyOf].every((owner) => owner === undefined || owner === entry.user) &&
    (project === undefined || entry.kind !== "run" || entry.given.project === project) &&
    (group === undefined || groups.includes(group)) &&
    (status?.some((word) => word === entry.status || word === (isEnded(entry.status) ? "ended" : "live")) ?? true)
  );
}
