import { TTL_ATTRIBUTE } from "../../shared/contract/protocol.ts";
import type { Trigger } from "../../shared/contract/schema/schedule.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Firing } from "../../shared/engine/firings/firing.ts";
import type { Task } from "../../shared/engine/tasks/task.ts";
import type { Attributes } from "../../shared/ports/dynamo-store.ts";
import { ALL_TASKS, POLICY, SCHEDULES, SUBMISSIONS, TRIGGERS } from "../../shared/ports/keys.ts";
import type { Clock } from "../../shared/ports/services.ts";
import { logicalPartition } from "../../shared/ports/sharded-store.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import { rootOf, setsAround } from "../../shared/rules/runs/id.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import type { Schedule } from "../../shared/rules/schedules/schedule.ts";
import { type Ledger, ticketText } from "../../shared/rules/scheduling/ledger.ts";
import type { QueueEntry } from "../../shared/rules/scheduling/queue-entry.ts";
import { type Barrier, barrierOf } from "../../shared/rules/sets/barrier.ts";
import { Policies } from "./policies.ts";

export interface Watcher {
  entryWritten(before: Entry | undefined, after: Entry | undefined): void;
  ledgerWritten(name: string, before: Ledger | undefined, after: Ledger | undefined): void;
  firingWritten(before: Firing | undefined, after: Firing | undefined): void;
  taskWritten(before: Task | undefined, after: Task): void;
}

/** A copy of what the tables hold, kept up write by write, for the checks to read. */
export class Records {
  readonly entries = new Map<string, Entry>();
  /** By `group#NAME`, `limit#NAME` or `cards`. */
  readonly ledgers = new Map<string, Ledger>();
  readonly firings = new Map<string, Firing>();
  readonly schedules = new Map<string, Schedule>();
  readonly triggers = new Map<string, Trigger>();
  /** The tickets that have preempted others under fair share, and so go first at their priority. */
  readonly promised = new Set<string>();
  readonly policies = new Policies();
  /** The keys of markers, marks, queue and due entries, unbilled charges, and the items that stand for cleaned submissions. */
  readonly unfinished = new Set<string>();
  /** Members that a stalled writer stored again after a clean. */
  readonly strays = new Set<string>();
  /** The keys of series and rungs, with the submission that each belongs to. */
  readonly results = new Map<string, string>();
  /** When DynamoDB may delete the item that says whose a log stream is, by the stream. */
  readonly streamExpiries = new Map<string, number | undefined>();
  private readonly tasks = new Map<string, Task>();
  private readonly ids = new Map<string, string>();

  constructor(
    private readonly clock: Clock,
    private readonly watcher: Watcher,
  ) {}

  write(pk: string, sk: string, item: Attributes | undefined): void {
    const key = `${pk}/${sk}`;
    const value = <T>(): T | undefined => item && JSON.parse(item.data?.S ?? "null");
    if (logicalPartition(pk) === SUBMISSIONS || pk.startsWith("members#")) {
      this.writeEntry(key, value());
    } else if (sk === "ledger") {
      const after = value<Ledger>();
      this.watcher.ledgerWritten(pk, replace(this.ledgers, pk, after), after);
    } else if (pk.startsWith("firings#")) {
      const after = value<Firing>();
      this.watcher.firingWritten(replace(this.firings, `${pk.slice("firings#".length)}@${sk}`, after), after);
    } else if (pk.startsWith("results#")) {
      replace(this.results, key, item && pk.slice("results#".length));
    } else if (pk.startsWith("stream#")) {
      const seconds = item?.[TTL_ATTRIBUTE]?.N;
      this.streamExpiries.set(pk.slice("stream#".length), seconds === undefined ? undefined : Number(seconds) * SECOND);
    } else if (pk === ALL_TASKS) {
      const after = value<Task>();
      if (after) this.watcher.taskWritten(replace(this.tasks, sk, after), after);
    } else if (pk === POLICY.pk) {
      this.policies.add(this.clock.now(), value() ?? this.policies.current);
    } else if (pk === SCHEDULES) {
      replace(this.schedules, sk, value());
    } else if (pk === TRIGGERS) {
      replace(this.triggers, sk, value());
    } else if (/^(live#|waiting#|hosted$|unfinished$|due$|unbilled$)/.test(pk)) {
      if (item) this.unfinished.add(key);
      else this.unfinished.delete(key);
      const queued = sk.startsWith("all#") ? value<QueueEntry>() : undefined;
      if (queued?.isPromised) this.promised.add(ticketText(queued));
    }
  }

  run(id: string): Run | undefined {
    const entry = this.entries.get(id);
    return entry?.kind === "run" ? entry : undefined;
  }

  runs(): Run[] {
    return [...this.entries.values()].filter((entry) => entry.kind === "run");
  }

  /** The runs that an id stands for. */
  runsOf(id: string): Run[] {
    return this.runs().filter((run) => isWithin(run.id, id));
  }

  /** What the sets around a run say about it. */
  barrier(id: string): Barrier {
    const sets = setsAround(id).flatMap((set) => this.entries.get(set) ?? []);
    return barrierOf(
      id,
      sets.map((value) => ({ value })),
    );
  }

  private writeEntry(key: string, stored: Entry | undefined): void {
    const id = stored?.id ?? this.ids.get(key) ?? "";
    const after = stored?.removed ? undefined : stored;
    if (stored?.removed) this.unfinished.add(key);
    else this.unfinished.delete(key);
    this.ids.set(key, id);
    const before = replace(this.entries, id, after);
    const root = this.entries.get(rootOf(id));
    if (after && !before && (!root || root.removing)) this.strays.add(id);
    this.watcher.entryWritten(before, after);
  }
}

export function isWithin(id: string, outer: string): boolean {
  return id === outer || id.startsWith(`${outer}.`);
}

function replace<T>(map: Map<string, T>, key: string, value: T | undefined): T | undefined {
  const before = map.get(key);
  if (value) map.set(key, value);
  else map.delete(key);
  return before;
}
