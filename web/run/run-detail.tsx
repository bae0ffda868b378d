import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { AttemptView, RunView } from "../../shared/contract/api/views.ts";
import { isActive, isSuccess } from "../../shared/contract/schema/status.ts";
import { formatDuration, formatSize } from "../../shared/contract/units.ts";
import { cardList, dateTime, elapsed, pairs } from "../format.ts";
import { runPath, useChoice } from "../navigation.ts";
import { Card, Facts, Segments, Select, Table } from "../parts/layout.tsx";
import { Empty } from "../parts/states.tsx";
import { Badge, outcomeOf } from "../parts/status.tsx";
import { Variables } from "../parts/variables.tsx";
import { sourceFacts } from "./facts.tsx";
import { Log, type LogSource } from "./log.tsx";

const TABS: [string, string][] = [
  ["", "Log"],
  ["environment", "Environment"],
  ["spec", "Spec"],
];

export function RunDetail({ run }: { run: RunView }): VNode {
  const { spec } = run;
  const [tab, setTab] = useChoice("tab");
  const [number] = useChoice("attempt");
  const [job, setJob] = useChoice("job");
  const attempt = run.attempts.find((each) => String(each.number) === number) ?? run.attempts.at(-1);
  const sources = attempt ? sourcesOf(run, attempt) : new Map<string, LogSource>();
  const [sourceName, source] = [...sources].find(([name]) => name === job) ?? [...sources][0] ?? [];
  const command =
    spec.shell ?? spec.command?.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(" ");
  const locked =
    isActive(run.status) || isSuccess(run.status) ? "This is what the attempt was given when it started." : undefined;
  const tools = (
    <>
      {tab === "" && sources.size > 1 && (
        <Select
          label="Job"
          value={sourceName ?? ""}
          options={[...sources.keys()].map((name) => [name, name])}
          onChange={setJob}
        />
      )}
      <Segments label="View" value={tab} options={TABS} onChange={setTab} />
    </>
  );
  return (
    <>
      <div class="card">
        {command && <pre class="command">{command}</pre>}
        <Facts
          facts={{
            ...sourceFacts(run),
            GPUs: spec.gpus ? `${spec.gpus}${spec.gpuType ? ` × ${spec.gpuType}` : ""}` : undefined,
            "Runs on": isActive(run.status) && cardList(run.attempts.at(-1)?.cards),
            Memory: spec.memory && formatSize(spec.memory),
            Timeout: spec.timeout && formatDuration(spec.timeout),
            "Stall timeout": spec.stallTimeout && formatDuration(spec.stallTimeout),
            Priority: spec.priority || undefined,
            Preemptible: spec.preemptible && "yes",
            Grace: spec.grace !== undefined && formatDuration(spec.grace),
            Image: spec.image,
            Parameters: spec.params && <span class="mono">{pairs(spec.params)}</span>,
            Output: <span class="mono">{run.output}</span>,
          }}
        />
      </div>
      {run.attempts.length > 0 && <Attempts run={run} shown={attempt} />}
      <Card title={titleOf(tab, attempt)} tools={tools}>
        {tab === "environment" ? (
          <Variables scope={{ run: run.id }} locked={locked} version={run.status} />
        ) : tab === "spec" ? (
          <pre class="spec">{JSON.stringify(spec, null, 2)}</pre>
        ) : source ? (
          <Log key={JSON.stringify(source)} source={source} />
        ) : (
          <Empty title="It has not had an attempt" hint="Its output appears here as soon as it starts." />
        )}
      </Card>
    </>
  );
}

function titleOf(tab: string, attempt: AttemptView | undefined): string {
  if (tab === "environment") return "Environment by layer";
  if (tab === "spec") return "Spec";
  return attempt ? `Log of attempt ${attempt.number}` : "Log";
}

/** The logs of an attempt, by the name of their job or node. */
function sourcesOf({ id, spec: { nodes } }: RunView, { number, jobs }: AttemptView): Map<string, LogSource> {
  const writers = nodes ? Array.from({ length: nodes }, (_, rank) => ({ party: null, rank })) : jobs;
  return new Map(
    writers.map(({ party, rank }) => [
      `${party ?? "node"} ${rank}`,
      { id, attempt: number, party: party ?? undefined, rank },
    ]),
  );
}

function Attempts({ run, shown }: { run: RunView; shown: AttemptView | undefined }): VNode {
  const hasCards = run.attempts.some(({ cards }) => cards?.length);
  return (
    <Card title="Attempts">
      <div class="attempts">
        <Table
          headings={[
            "Attempt",
            "Status",
            "Slots",
            ...(hasCards ? ["Cards"] : []),
            "Got its slots",
            ">Waited",
            ">Ran",
            ">Exit code",
            "Reason",
          ]}
        >
          {run.attempts.toReversed().map((attempt, index) => (
            <tr key={attempt.number} class={attempt === shown && run.attempts.length > 1 ? "chosen" : undefined}>
              <td>
                <Link replace href={runPath(run.id, index === 0 ? undefined : attempt.number)}>
                  Attempt {attempt.number}
                </Link>{" "}
                {attempt.spot && <span class="tag">spot</span>}
              </td>
              <td>
                <Badge status={outcomeOf(attempt)} />
              </td>
              <td>{attempt.slots.join(", ")}</td>
              {hasCards && <td>{cardList(attempt.cards)}</td>}
              <td>{dateTime(attempt.grantedAt)}</td>
              <td class="figure">{elapsed(attempt.grantedAt, attempt.startedAt ?? attempt.endedAt)}</td>
              <td class="figure">{elapsed(attempt.startedAt, attempt.endedAt)}</td>
              <td class="figure">{attempt.exitCode}</td>
              <td class="wide muted">{attempt.reason}</td>
            </tr>
          ))}
        </Table>
      </div>
    </Card>
  );
}
