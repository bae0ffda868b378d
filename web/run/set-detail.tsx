import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { SetView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { usePolled } from "../api/queries.ts";
import { elapsed, number } from "../format.ts";
import { useChoice } from "../navigation.ts";
import { STATUS_FILTERS } from "../pages/runs.tsx";
import { Card, Facts, Segments } from "../parts/layout.tsx";
import { RunList } from "../parts/run-list.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { countsOf, Progress, progressOf, toneOf } from "../parts/status.tsx";
import { Variables } from "../parts/variables.tsx";
import { Best } from "../results/best.tsx";
import { useRanking } from "../results/queries.ts";
import { SweepCharts } from "../results/sweep-charts.tsx";
import { TrialTable } from "../results/trial-table.tsx";
import { PRUNED_FILTER, RUNS_PER_PAGE } from "../results/trials.ts";
import { useSourceFacts } from "./facts.tsx";
import { Graph } from "./graph.tsx";
import { Outputs } from "./outputs.tsx";

const TABS: [string, string][] = [
  ["", "Runs"],
  ["environment", "Environment"],
  ["outputs", "Outputs"],
];

function titleOf(tab: string): string {
  if (tab === "outputs") return "Outputs";
  return tab ? "Environment of its first run; a change reaches all that are not running" : "Runs";
}

export function SetDetail({ set }: { set: SetView }): VNode {
  const [status, setStatus] = useChoice("status");
  const [tab, setTab] = useChoice("tab");
  const slowness = isEnded(set.status) ? 10 : 1;
  const sourceFacts = useSourceFacts(set);
  const follows = progressOf(set);
  const firstPage = { id: set.id, limit: RUNS_PER_PAGE };
  const isRanked = useReports(set, firstPage, { slowness, follows });
  const ranking = useRanking(set, isRanked);
  const filters = set.pruned > 0 ? [...STATUS_FILTERS, PRUNED_FILTER] : STATUS_FILTERS;
  const tools = (
    <>
      {!tab && <Segments label="Status" value={status} options={filters} onChange={setStatus} />}
      <Segments label="View" value={tab} options={TABS} onChange={setTab} />
    </>
  );
  return (
    <>
      <div class="card">
        <div class="set-progress">
          <Progress set={set} />
          <div class="detail">
            {countsOf(set).map(([each, count]) => (
              <span key={each} class={`badge ${toneOf(each)}`}>
                {number(count)} {each}
              </span>
            ))}
          </div>
        </div>
        <Facts
          facts={{
            Goal: set.goal && <bdi class="mono">{set.goal}</bdi>,
            Result: set.best && <Best set={set} />,
            "Must succeed": set.minSucceeded && `${number(set.minSucceeded)} of ${number(set.total)}`,
            "First seed": set.seedBase,
            ...sourceFacts,
            Time: elapsed(set.createdAt, set.endedAt),
          }}
        />
      </div>
      {set.kind === "pipeline" && <Steps id={set.id} slowness={2 * slowness} follows={follows} />}
      {isRanked && ranking.data && <SweepCharts id={set.id} trials={ranking.data} />}
      <Card title={titleOf(tab)} tools={tools}>
        {tab === "outputs" ? (
          <Outputs entry={set} />
        ) : tab ? (
          <Variables scope={{ run: set.id }} entry={set} />
        ) : isRanked ? (
          <TrialTable set={set} ranking={ranking} status={status} />
        ) : (
          <RunList
            filter={{ ...firstPage, status: status || undefined }}
            empty={<Empty title="No runs match" />}
            slowness={slowness}
            follows={follows}
          />
        )}
      </Card>
    </>
  );
}

/** Whether a sweep has results to rank. Without a goal, the page of runs that would be listed anyway tells. */
function useReports(
  set: SetView,
  query: { id: string; limit: number },
  pace: { slowness: number; follows: string },
): boolean {
  const reports = useRef(false);
  const enabled = set.kind === "sweep" && !set.goal && !reports.current;
  const runs = usePolled("listRuns", { query }, { ...pace, enabled }).data?.runs ?? [];
  reports.current ||= runs.some((run) => run.kind === "run" && Object.keys(run.results ?? {}).length > 0);
  return set.kind === "sweep" && (Boolean(set.goal) || reports.current);
}

function Steps({ id, slowness, follows }: { id: string; slowness: number; follows: string }): VNode {
  return (
    <Card title="Steps">
      <Loaded query={usePolled("getRun", { params: { id } }, { slowness, follows })}>
        {(pipeline) => pipeline.kind !== "run" && <Graph steps={pipeline.steps ?? []} />}
      </Loaded>
    </Card>
  );
}
