import type { VNode } from "preact";
import type { EntryView, RunView } from "../../shared/contract/api/views.ts";
import { usePolled } from "../api/queries.ts";
import { Sentence } from "../parts/states.tsx";

/** The run that says why a step was skipped: the step itself, or a sweep's first, as a condition is the same for all. */
export function useSkipped(step: EntryView): RunView | undefined {
  const enabled = step.kind === "sweep" && step.status === "skipped";
  const params = { id: `${step.id}.0` };
  const first = usePolled("getRun", { params }, { enabled, slowness: 30, perRow: true, version: step.endedAt }).data;
  if (step.kind === "run") return step.status === "skipped" ? step : undefined;
  return enabled && first?.kind === "run" && first.bypassed ? first : undefined;
}

export function skipCause({ bypassed, reason }: RunView): string {
  return `by ${bypassed ? "a condition" : reason}`;
}

export function SkipReason({ step }: { step: EntryView }): VNode | undefined {
  const run = useSkipped(step);
  if (!run) return undefined;
  const why = run.bypassed
    ? `did not run: ${run.reason}`
    : `ran, and was skipped by ${run.reason}. That does not skip what comes after it`;
  return (
    <li>
      <strong>{step.id.split(".")[1]}</strong> <Sentence text={`${why}.`} />
    </li>
  );
}
