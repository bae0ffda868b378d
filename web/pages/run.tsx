import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { usePolled } from "../api/queries.ts";
import { withLocalDelay } from "../format.ts";
import { runPath, useTitle } from "../navigation.ts";
import { RunActions } from "../parts/actions.tsx";
import { reasonOf, StartsBy } from "../parts/explanation.tsx";
import { Loaded, Sentence } from "../parts/states.tsx";
import { Badge, progressOf, standingOf, toneOf } from "../parts/status.tsx";
import { RunDetail } from "../run/run-detail.tsx";
import { SetDetail } from "../run/set-detail.tsx";

export function RunPage({ id }: { id: string }): VNode {
  const query = usePolled(
    "getRun",
    { params: { id }, query: { fold: true } },
    { slowness: (entry) => (entry && isEnded(entry.status) ? 3 : 1) },
  );
  useTitle(`${id} ${query.data?.name ?? ""}`.trim());
  return (
    <Loaded query={query}>
      {(entry) => (
        <>
          <Heading entry={entry} />
          {entry.status !== "running" && entry.status !== "succeeded" && <Explanation entry={entry} />}
          {entry.kind === "run" ? <RunDetail run={entry} /> : <SetDetail set={entry} />}
        </>
      )}
    </Loaded>
  );
}

function Heading({ entry }: { entry: EntryView }): VNode {
  const parts = entry.id.split(".");
  return (
    <header class="heading">
      <h1>
        <span class="muted">
          {parts.slice(0, -1).map((part, index) => (
            <span key={part}>
              <Link href={runPath(parts.slice(0, index + 1).join("."))}>{part}</Link>.
            </span>
          ))}
          {parts.at(-1)}
        </span>{" "}
        <bdi>{entry.name}</bdi>
      </h1>
      {entry.kind !== "run" && <span class="tag">{entry.kind}</span>}
      <Badge status={standingOf(entry)} />
      <RunActions entry={entry} canFreshen />
    </header>
  );
}

function Explanation({ entry }: { entry: EntryView }): VNode | undefined {
  const { id, status } = entry;
  const { data } = usePolled(
    "explainRun",
    { params: { id } },
    { version: status, follows: progressOf(entry), slowness: isEnded(status) ? 30 : 2 },
  );
  return (
    data && (
      <p class={`explanation ${toneOf(status)}`}>
        <Sentence text={withLocalDelay(reasonOf(data))} /> {data.startsBy && <StartsBy at={data.startsBy} />}
      </p>
    )
  );
}
