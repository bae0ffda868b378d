import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Link } from "wouter-preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { isSuccess } from "../../shared/contract/schema/status.ts";
import { elapsed, number } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Empty } from "../parts/states.tsx";
import { Badge, Progress, toneOf } from "../parts/status.tsx";
import { Best } from "../results/best.tsx";
import { layGraph, NODE } from "./graph-layout.ts";
import { SkipReason, skipCause, useSkipped } from "./skips.tsx";

const MOST_EDGES = 4_000;

export function Graph({ steps }: { steps: EntryView[] }): VNode {
  const edgeCount = steps.reduce((sum, { after }) => sum + after.length, 0);
  const layout = useMemo(() => (edgeCount <= MOST_EDGES ? layGraph(steps) : undefined), [steps, edgeCount]);
  if (!layout)
    return <Empty title={`${number(edgeCount)} dependencies are too many to draw`} hint="The runs are listed below." />;
  const { nodes, edges, width, height } = layout;
  return (
    <>
      <div class="graph">
        <div style={{ width, height }}>
          <svg width={width} height={height} aria-hidden="true">
            {edges.map(({ key, parent, path }) => (
              <path key={key} d={path} class={isSuccess(parent.status) ? "cleared" : undefined} />
            ))}
          </svg>
          {nodes.map((node) => (
            <Step key={node.step.id} {...node} />
          ))}
        </div>
      </div>
      <ul class="skips" aria-label="Skipped steps">
        {steps.map((step) => step.status === "skipped" && <SkipReason key={step.id} step={step} />)}
      </ul>
    </>
  );
}

function Step({ step, x, y }: { step: EntryView; x: number; y: number }): VNode {
  const skipped = useSkipped(step);
  const { when, always } = step.kind === "run" ? step.spec : (skipped?.spec ?? {});
  return (
    <Link
      href={runPath(step.id)}
      class={`step ${toneOf(step.status)}${skipped?.bypassed ? " bypassed" : ""}`}
      style={{ left: x, top: y, ...NODE }}
      title={skipped?.reason ?? when}
    >
      <span class="step-name">
        <strong>{step.id.split(".")[1]}</strong> {when && <span class="tag">when</span>}{" "}
        {always && <span class="tag">always</span>}
      </span>
      {skipped ? (
        <span>
          <Badge status="skipped" /> <span class="muted">{skipCause(skipped)}</span>
        </span>
      ) : step.kind === "run" ? (
        <span>
          <Badge status={step.status} /> <span class="muted">{elapsed(step.startedAt, step.endedAt)}</span>
        </span>
      ) : (
        <>
          <Progress set={step} />
          <Best set={step} brief />
        </>
      )}
    </Link>
  );
}
