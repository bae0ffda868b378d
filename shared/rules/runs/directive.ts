import type { Directive, Next } from "../../contract/protocol.ts";
import { isEnded, isSuccess } from "../../contract/schema/status.ts";
import { DAY, SECOND } from "../../contract/units.ts";
import { deadlineOf } from "./decide.ts";
import type { Entry } from "./entry.ts";
import type { Wait } from "./entry-base.ts";
import { jobsToSubmit, openAttempt } from "./run.ts";

/** As long as the default timeout, so that a job's start need not wake the driver to shorten its wait. */
const LONGEST_WAIT = 7 * DAY;

function nextFor(entry: Entry): Next {
  if (isEnded(entry.status)) return isSuccess(entry.status) ? "succeeded" : "failed";
  if (entry.kind !== "run") return "wait-for-jobs";
  const attempt = openAttempt(entry);
  if (!attempt) return "wait-for-slot";
  return jobsToSubmit(attempt).length > 0 ? "submit" : "wait-for-jobs";
}

function nextDeadline(entry: Entry): number {
  return (entry.kind === "run" ? deadlineOf(entry) : undefined) ?? Number.POSITIVE_INFINITY;
}

/** Whether a driver in this wait has to be sent on: it waits for the wrong thing, or for too long. */
export function isWakeDue(entry: Entry, wait: Pick<Wait, "next" | "until">): boolean {
  return nextFor(entry) !== wait.next || nextDeadline(entry) < wait.until;
}

export function directiveFor(entry: Entry, now: number): Directive {
  const until = Math.min(nextDeadline(entry), now + LONGEST_WAIT);
  const latest = entry.kind === "run" ? entry.attempts.at(-1) : undefined;
  const result = {
    id: entry.id,
    status: entry.status,
    reason: entry.reason ?? null,
    taskId: entry.taskId ?? null,
    ...(entry.kind === "run" && { exitCode: latest?.verdict?.exitCode ?? null, attempts: latest?.number ?? 0 }),
  };
  const next = nextFor(entry);
  return {
    runId: entry.id,
    next,
    timeoutSeconds: Math.max(1, Math.ceil((until - now) / SECOND)),
    until,
    result: isEnded(entry.status) ? result : null,
    error: next === "failed" ? "Slotwise.RunFailed" : "",
    cause: next === "failed" ? JSON.stringify(result) : "",
  };
}

/** Ends an execution that has no run to drive. */
export function finished(result: Record<string, unknown>): Directive {
  return { runId: null, next: "done", timeoutSeconds: 1, until: 0, result, error: "", cause: "" };
}

export function superseded(runId: string | null): Directive {
  return finished({
    id: runId,
    status: "superseded",
    reason: "the run is back in the queue, or another execution drives it",
  });
}

export function refused(error: string, cause: string): Directive {
  return { ...finished({}), next: "failed", result: null, error, cause };
}

/** Has an alarm sleep until then. Nobody sends its token, so the wait runs out. */
export function alarmDirective(alarm: number, until: number, now: number): Directive {
  const timeoutSeconds = Math.max(1, Math.ceil((until - now) / SECOND));
  return { ...finished({}), next: "wait-for-slot", result: null, timeoutSeconds, until, alarm };
}
