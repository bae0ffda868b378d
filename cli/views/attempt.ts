import type { AttemptView, RunView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";

/** Why an attempt was stopped for its run to queue again, if it was. Its status is only `cancelled`. */
export function interruptionOf({ preempted, requeued }: AttemptView): "preempted" | "requeued" | undefined {
  if (preempted) return "preempted";
  return requeued ? "requeued" : undefined;
}

/** Such as `preempted by run 7`. */
export function interruptionText(attempt: AttemptView): string | undefined {
  return interruptionOf(attempt) && attempt.reason?.replace(/^it was /, "");
}

/** What someone who waits for a run is told of an attempt that was interrupted. */
export function interruptionNotice(attempt: AttemptView, run: RunView): string | undefined {
  const text = interruptionText(attempt);
  const goesOn = !isEnded(run.status) || attempt.number !== run.attempts.at(-1)?.number;
  const sequel = goesOn ? " It goes back to the queue, and spends no retry." : "";
  return text && `Attempt ${attempt.number} of ${run.id} was ${text}.${sequel}`;
}
