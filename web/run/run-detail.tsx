import type { VNode } from "preact";
import { Link, useSearchParams } from "wouter-preact";
import type { AttemptView, RunView } from "../../shared/contract/api/views.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { isActive, isEnded } from "../../shared/contract/schema/status.ts";
import { counted } from "../../shared/contract/units.ts";
import { currentAttempt, nextSpec, notRecordedText } from "../../shared/rules/runs/shown.ts";
import { usePolled } from "../api/queries.ts";
import { cardList, dateTime, elapsed } from "../format.ts";
import { runPath, useChoice } from "../navigation.ts";
import { Card, Segments, Select, Table } from "../parts/layout.tsx";
import { atPeers } from "../parts/peers.tsx";
import { Empty } from "../parts/states.tsx";
import { Badge, outcomeOf } from "../parts/status.tsx";
import { GivenVariables, Variables } from "../parts/variables.tsx";
import { RunResults } from "../results/run-results.tsx";
import { Decision } from "./decision.tsx";
import { RunFacts } from "./facts.tsx";
import { Jobs } from "./jobs.tsx";
import { Log, type LogSource } from "./log.tsx";
import { Outputs } from "./outputs.tsx";

const TABS: [string, string][] = [
  ["", "Log"],
  ["environment", "Environment"],
  ["spec", "Spec"],
  ["outputs", "Outputs"],
];

/** In place of an attempt's number: the one that is yet to come. */
const NEXT = "next";

export function RunDetail({ run }: { run: RunView }): VNode {
  const [tab, setTab] = useChoice("tab");
  const [choice, setChoice] = useChoice("attempt");
  const [job, setJob] = useChoice("job");
  const chosen = run.attempts.find(({ number }) => String(number) === choice);
  // The log is the latest attempt's even while the run waits again, when its spec and variables are the next one's.
  const logged = chosen ?? run.attempts.at(-1);
  const hasNext = !isActive(run.status);
  const attempt = useRecord(run, chosen ?? (choice === NEXT && hasNext ? undefined : currentAttempt(run)));
  const shown = tab === "" ? logged : attempt;
  const sources = shown ? sourcesOf(run, shown) : new Map<string, LogSource>();
  const sourceName =
    [job, shown?.failedJob && nameOf(shown.failedJob), ...sources.keys()].find((name) => name && sources.has(name)) ??
    "";
  const source = sources.get(sourceName);

  if (choice !== "" && choice !== NEXT && !chosen) {
    return (
      <>
        <div class="card" role="alert">
          <Empty
            title={`There is no attempt ${choice}`}
            hint={`Run ${run.id} has had ${counted(run.attempts.length, "attempt")}.`}
          >
            <Link replace href={runPath(run.id)}>
              Show the run
            </Link>
          </Empty>
        </div>
        {run.attempts.length > 0 && <Attempts run={run} />}
      </>
    );
  }
  const tools = (
    <>
      {sources.size > 1 && (tab === "" || (tab === "environment" && source?.party)) && (
        <Select
          label="Job"
          value={sourceName}
          options={[...sources.keys()].map((name) => [name, name])}
          onChange={setJob}
        />
      )}
      {tab !== "" && tab !== "outputs" && logged && hasNext && (
        <Segments
          label="Of"
          value={String(attempt?.number ?? NEXT)}
          options={[
            [String(logged.number), `Attempt ${logged.number}`],
            [NEXT, "Next attempt"],
          ]}
          onChange={setChoice}
        />
      )}
      <Segments label="View" value={tab} options={TABS} onChange={setTab} />
    </>
  );
  const party = source?.party;
  return (
    <>
      <RunFacts run={run} attempt={attempt} spec={attempt?.spec ?? nextSpec(run)} />
      <Decision run={run} />
      <RunResults run={run} />
      {run.attempts.length > 0 && <Attempts run={run} shown={shown} />}
      {logged && atPeers(logged) && <Jobs attempt={logged} />}
      <Card title={titleOf(tab, shown)} tools={tools}>
        {tab === "environment" && attempt ? (
          <GivenVariables
            query={{ run: run.id, attempt: attempt.number, party, rank: party ? source.rank : undefined }}
            version={attempt.status}
          />
        ) : tab === "environment" ? (
          <Variables scope={{ run: run.id }} entry={run} version={run.status} />
        ) : tab === "outputs" ? (
          <Outputs entry={run} />
        ) : tab === "spec" ? (
          <SpecOf spec={attempt ? attempt.spec : run.spec} attempt={attempt?.number ?? 0} />
        ) : source ? (
          <Log key={JSON.stringify(source)} source={source} />
        ) : (
          <Empty
            title="It has not had an attempt"
            hint={isEnded(run.status) ? undefined : "Its output appears here as soon as it starts."}
          />
        )}
      </Card>
    </>
  );
}

/** The attempt with its spec, which a run with very many leaves out of the older ones. */
function useRecord({ id }: RunView, attempt: AttemptView | undefined): AttemptView | undefined {
  const enabled = attempt !== undefined && attempt.spec === undefined;
  const query = { attempt: attempt?.number };
  const { data } = usePolled("getRun", { params: { id }, query }, { enabled, slowness: 30 });
  return (enabled && data?.kind === "run" && data.attempts.find(({ number }) => number === attempt.number)) || attempt;
}

function SpecOf({ spec, attempt }: { spec: Spec | null | undefined; attempt: number }): VNode {
  if (spec === null) return <Empty title="Not recorded" hint={notRecordedText(attempt)} />;
  return spec ? <pre class="spec">{JSON.stringify(spec, null, 2)}</pre> : <div class="empty loading">Loading…</div>;
}

function titleOf(tab: string, attempt: AttemptView | undefined): string {
  if (tab === "outputs") return "Outputs";
  const what = tab === "environment" ? "Environment" : tab === "spec" ? "Spec" : "Log";
  if (attempt) return `${what} of attempt ${attempt.number}`;
  return what === "Log" ? what : `${what} of the next attempt`;
}

function nameOf({ party, rank }: { party: string | null; rank: number }): string {
  return `${party ?? "node"} ${rank}`;
}

/** The logs of an attempt, by the name of their job or node. */
function sourcesOf(run: RunView, { number, jobs, spec }: AttemptView): Map<string, LogSource> {
  const { nodes } = spec ?? run.spec;
  const writers = nodes ? Array.from({ length: nodes }, (_, rank) => ({ party: null, rank })) : jobs;
  return new Map(
    writers.map((job) => [nameOf(job), { id: run.id, attempt: number, party: job.party ?? undefined, rank: job.rank }]),
  );
}

function Attempts({ run, shown }: { run: RunView; shown?: AttemptView }): VNode {
  const [search] = useSearchParams();
  // The tab and the job stay as they were chosen.
  const pathOf = ({ number }: AttemptView) =>
    `${runPath(run.id)}?${new URLSearchParams({ ...Object.fromEntries(search), attempt: String(number) })}`;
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
          {run.attempts.toReversed().map((attempt) => (
            <tr
              key={attempt.number}
              class={attempt.number === shown?.number && run.attempts.length > 1 ? "chosen" : undefined}
            >
              <td>
                <Link replace href={pathOf(attempt)}>
                  Attempt {attempt.number}
                </Link>{" "}
                {attempt.spot && <span class="tag">spot</span>}
              </td>
              <td>
                <Badge status={outcomeOf(attempt)} />
              </td>
              <td>{attempt.slots.join(", ") || atPeers(attempt)}</td>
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
