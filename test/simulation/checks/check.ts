import type { Notification, StepEvent } from "../../../shared/contract/protocol.ts";
import type { ResolverInput } from "../../../shared/contract/schema/schedule.ts";
import type { Settings } from "../../../shared/contract/settings.ts";
import type { Firing } from "../../../shared/engine/firings/firing.ts";
import type { Task } from "../../../shared/engine/tasks/task.ts";
import type { Entry } from "../../../shared/rules/runs/entry.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import type { Ledger } from "../../../shared/rules/scheduling/ledger.ts";
import type { Exchange } from "../api.ts";
import type { Asked } from "../asked.ts";
import type { SimulatedBatch } from "../batch.ts";
import type { Beginnings } from "../beginnings.ts";
import type { SimulatedExecutions } from "../executions.ts";
import type { SimulatedJob } from "../job.ts";
import type { Line, SimulatedLogs } from "../logs.ts";
import type { Records } from "../records.ts";
import type { SimulatedScheduler } from "../scheduler.ts";
import type { Grant, Spending } from "../spending.ts";
import type { World } from "../world.ts";

/** What a check may look at. It reports with `world.fail`, and draws no chance, so adding one changes no seed. */
export interface Scene {
  world: World;
  settings: Settings;
  records: Records;
  asked: Asked;
  beginnings: Beginnings;
  spending: Spending;
  batch: SimulatedBatch;
  logs: SimulatedLogs;
  executions: SimulatedExecutions;
  scheduler: SimulatedScheduler;
  /** During a write: when the invocation that makes it began. */
  writerBeganAt(): number;
}

/** The moments at which a family of checks can look. A missing side of a write is a creation or a deletion. */
export interface Check {
  entryWritten?(before: Entry | undefined, after: Entry | undefined): void;
  runWritten?(before: Run | undefined, after: Run): void;
  /** The write that begins an attempt, before `runWritten`. */
  granted?(run: Run): void;
  ledgerWritten?(name: string, before: Ledger | undefined, after: Ledger | undefined): void;
  /** For each holder that a write adds to a group's ledger, after `ledgerWritten`. */
  slotsGranted?(grant: Grant): void;
  firingWritten?(before: Firing | undefined, after: Firing | undefined): void;
  taskWritten?(before: Task | undefined, after: Task): void;
  jobSubmitted?(job: SimulatedJob): void;
  /** The `reports` handler is done with these lines of one job, for the first time. */
  linesHeard?(lines: Line[]): void;
  folderPrepared?(event: { folder: string; setAsideAs?: string }): void;
  stepTaken?(event: StepEvent): void;
  resolverCalled?(input: ResolverInput): void;
  answered?(exchange: Exchange): void;
  notified?(notification: Notification): void;
  /** A pass of the reconciler has succeeded. */
  passEnded?(beganAt: number): void;
  /** Only in a world without faults. */
  everySecond?(): void;
  /** Once faults and requests have stopped. */
  everyCalmMinute?(): void;
  /** What is not over yet. The seed has settled when no family has any. */
  leftovers?(): string[];
  settled?(): void;
}
