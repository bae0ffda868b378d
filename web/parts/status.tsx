import type { VNode } from "preact";
import type { FiringView } from "../../shared/contract/api/schedule-views.ts";
import type { AttemptView, EntryView, SetView } from "../../shared/contract/api/views.ts";
import { END_STATUSES, isFailure, type Status } from "../../shared/contract/schema/status.ts";
import { number } from "../format.ts";

export type GpuState = "busy" | "free" | "reserved" | "avoided";
type Word =
  Status | FiringView["status"] | GpuState | "paused" | "active" | "spent" | "preempted" | "requeued" | "pruned";

const TONES: Record<Word, "good" | "busy" | "bad" | "warn" | "kept" | "plain" | "idle"> = {
  succeeded: "good",
  started: "good",
  active: "good",
  starting: "busy",
  running: "busy",
  stopping: "busy",
  failed: "bad",
  "timed-out": "bad",
  "upstream-failed": "bad",
  busy: "busy",
  free: "good",
  reserved: "kept",
  avoided: "bad",
  preempted: "warn",
  requeued: "warn",
  held: "warn",
  paused: "warn",
  spent: "plain",
  skipped: "plain",
  pruned: "plain",
  cancelled: "plain",
  waiting: "idle",
  queued: "idle",
  pending: "idle",
  buffered: "idle",
};

/** The class that gives an element the colours of a status. */
export function toneOf(status: Word): string {
  return `tone-${TONES[status]}`;
}

/** An attempt that was stopped for its run to queue again has the status `cancelled`, which would mislead. */
export function outcomeOf(attempt: Pick<AttemptView, "status" | "preempted" | "requeued">): Word {
  if (attempt.status !== "cancelled") return attempt.status;
  if (attempt.preempted) return "preempted";
  return attempt.requeued ? "requeued" : attempt.status;
}

/** A pruned run has the status `skipped`. A set's `pruned` is a count. */
export function standingOf({ status, pruned }: { status: Status; pruned: boolean | number }): Word {
  return pruned === true ? "pruned" : status;
}

export function Badge({ status }: { status: Word }): VNode {
  return <span class={`badge ${toneOf(status)}`}>{status}</span>;
}

const PROGRESS_ORDER = [...END_STATUSES, "pruned", "running", "held", "queued", "waiting"] as const;

/** An older deployment does not say how many were pruned. */
export function countsOf({ counts, pruned = 0 }: SetView): [Status | "pruned", number][] {
  const all = { ...counts, pruned, skipped: (counts.skipped ?? 0) - pruned };
  return PROGRESS_ORDER.flatMap((status) => (all[status] ? [[status, all[status]] as [typeof status, number]] : []));
}

/** Changes whenever the entry moves on, so that what shows its parts can follow. */
export function progressOf(entry: EntryView): string {
  return JSON.stringify([entry.status, entry.endedAt, entry.kind === "run" ? entry.attempts.length : entry.counts]);
}

export function Progress({ set }: { set: SetView }): VNode {
  const ended = END_STATUSES.reduce((sum, status) => sum + (set.counts[status] ?? 0), 0);
  // "3/3" alone would read as a success.
  const [mishap, mishaps = 0] = countsOf(set).find(([status]) => status !== "pruned" && isFailure(status)) ?? [];
  const summary = countsOf(set)
    .map(([status, count]) => `${number(count)} ${status}`)
    .join(", ");
  return (
    <span class="progress" title={summary}>
      <span class="meter" role="img" aria-label={summary}>
        {countsOf(set).map(([status, count]) => (
          <span key={status} class={toneOf(status)} style={{ flexGrow: count }} />
        ))}
      </span>
      <span class="muted">
        {mishap && ended === set.total
          ? `${number(mishaps)} of ${number(set.total)} ${mishap}`
          : `${number(ended)}/${number(set.total)}${mishap ? `, ${number(mishaps)} ${mishap}` : ""}`}
      </span>
    </span>
  );
}
