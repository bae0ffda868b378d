import type { VNode } from "preact";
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
  const tools = (
    <>
      {!tab && <Segments label="Status" value={status} options={STATUS_FILTERS} onChange={setStatus} />}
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
        <Facts facts={{ ...sourceFacts, Time: elapsed(set.createdAt, set.endedAt) }} />
      </div>
      {set.kind === "pipeline" && <Steps id={set.id} slowness={2 * slowness} follows={follows} />}
      <Card title={titleOf(tab)} tools={tools}>
        {tab === "outputs" ? (
          <Outputs entry={set} />
        ) : tab ? (
          <Variables scope={{ run: set.id }} entry={set} />
        ) : (
          <RunList
            filter={{ id: set.id, status: status || undefined, limit: 25 }}
            empty={<Empty title="No runs match" />}
            slowness={slowness}
            follows={follows}
          />
        )}
      </Card>
    </>
  );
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
