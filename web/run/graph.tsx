import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Link } from "wouter-preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { isSuccess } from "../../shared/contract/schema/status.ts";
import { elapsed, number } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Empty } from "../parts/states.tsx";
import { Badge, Progress, toneOf } from "../parts/status.tsx";
import { layGraph, NODE } from "./graph-layout.ts";

const MOST_EDGES = 4_000;

export function Graph({ steps }: { steps: EntryView[] }): VNode {
  const edgeCount = steps.reduce((sum, { after }) => sum + after.length, 0);
  const layout = useMemo(() => (edgeCount <= MOST_EDGES ? layGraph(steps) : undefined), [steps, edgeCount]);
  if (!layout)
    return <Empty title={`${number(edgeCount)} dependencies are too many to draw`} hint="The runs are listed below." />;
  const { nodes, edges, width, height } = layout;
  return (
    <div class="graph">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges.map(({ key, parent, path }) => (
            <path key={key} d={path} class={isSuccess(parent.status) ? "cleared" : undefined} />
          ))}
        </svg>
        {nodes.map(({ step, x, y }) => (
          <Link
            key={step.id}
            href={runPath(step.id)}
            class={`step ${toneOf(step.status)}`}
            style={{ left: x, top: y, ...NODE }}
          >
            <strong>{step.id.split(".")[1]}</strong>
            {step.kind === "run" ? (
              <span>
                <Badge status={step.status} /> <span class="muted">{elapsed(step.startedAt, step.endedAt)}</span>
              </span>
            ) : (
              <Progress set={step} />
            )}
          </Link>
        ))}
      </div>
    </div>
  );
}
