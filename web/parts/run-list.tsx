import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { isActive, isEnded } from "../../shared/contract/schema/status.ts";
import { currentAttempt, currentSpec } from "../../shared/rules/runs/shown.ts";
import type { Input } from "../api/call.ts";
import { usePolled } from "../api/queries.ts";
import { useHasUsers } from "../api/viewer.ts";
import { cardList, dateTime, elapsed, number, pairs, relative, slotList } from "../format.ts";
import { runPath } from "../navigation.ts";
import { Best } from "../results/best.tsx";
import { RunActions } from "./actions.tsx";
import { Why } from "./explanation.tsx";
import { Table } from "./layout.tsx";
import { OwnerCell } from "./owners.tsx";
import { usePages } from "./pager.tsx";
import { atPeers, Silences } from "./peers.tsx";
import { Empty, Loaded, Sentence } from "./states.tsx";
import { Badge, Progress, standingOf } from "./status.tsx";

interface Props {
  filter: NonNullable<Input<"listRuns">["query"]>;
  empty: VNode;
  slowness?: number;
  follows?: string;
  /** Tells its page in the address from that of another list beside it. */
  name?: string;
}

/** One page of runs at a time, however many there are. */
export function RunList({ filter, empty, slowness, follows, name }: Props): VNode {
  const { cursor, pager } = usePages(name);
  const query = usePolled("listRuns", { query: { limit: 50, ...filter, cursor } }, { slowness, follows });
  return (
    <Loaded query={query}>
      {({ runs, cursor: next }) => (
        <>
          {runs.length > 0 && <RunTable entries={runs} allWait={String(filter.status).includes("queued")} />}
          {runs.length === 0 &&
            (next ? <Empty title="None among these" hint="Older runs are on the next page." /> : empty)}
          {pager(next)}
        </>
      )}
    </Loaded>
  );
}

/** With `allWait`, each entry is listed because something in it waits, whatever its own status. */
function RunTable({ entries, allWait }: { entries: EntryView[]; allWait: boolean }): VNode {
  const hasUsers = useHasUsers();
  const owner = hasUsers ? ["Owner"] : [];
  return (
    <Table kind="runs" headings={["Run", "Name", "Status", "Group", ...owner, "Detail", ">Time", ">Submitted", ""]}>
      {entries.map((entry) => (
        <tr key={entry.id}>
          <td class="mono">
            <Link href={runPath(entry.id)}>{entry.id}</Link>
          </td>
          <td class="name" title={entry.name}>
            <bdi>{entry.name}</bdi> {entry.kind !== "run" && <span class="tag">{entry.kind}</span>}
          </td>
          <td>
            <Badge status={standingOf(entry)} />
          </td>
          <td class="name" title={entry.group}>
            {entry.group}
          </td>
          {hasUsers && <OwnerCell user={entry.user} />}
          <td class="wide">
            <Detail entry={entry} isWaiting={allWait} />
          </td>
          <td class="figure">
            {entry.kind === "run" ? elapsed(entry.startedAt, entry.endedAt) : elapsed(entry.createdAt, entry.endedAt)}
          </td>
          <td class="figure muted" title={dateTime(entry.createdAt)}>
            {relative(entry.createdAt)}
          </td>
          <td>
            <RunActions entry={entry} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Detail({ entry, isWaiting }: { entry: EntryView; isWaiting: boolean }): VNode {
  const hasQueue = entry.kind !== "run" && (entry.counts.queued ?? entry.counts.held) !== undefined;
  const waits = isWaiting || hasQueue || (!isEnded(entry.status) && entry.status !== "running");
  const attempt = entry.kind === "run" && isActive(entry.status) ? entry.attempts.at(-1) : undefined;
  const last = entry.kind === "run" && !isEnded(entry.status) ? entry.attempts.at(-1) : undefined;
  const ended = entry.kind === "run" && isEnded(entry.status) ? currentAttempt(entry) : undefined;
  const params = entry.kind === "run" && currentSpec(entry).params;
  return (
    <div class="detail">
      {entry.kind !== "run" && <Progress set={entry} />}
      {entry.kind !== "run" && <Best set={entry} />}
      {entry.kind !== "run" && entry.pruned > 0 && <span class="muted">{number(entry.pruned)} pruned</span>}
      {params && <span class="mono">{pairs(params)}</span>}
      {attempt && !waits && (
        <span class="muted">
          {[slotList(attempt.slots), cardList(attempt.cards), atPeers(attempt)].filter(Boolean).join(" · ")}
          {attempt.number > 1 && ` · attempt ${attempt.number}`}
        </span>
      )}
      {attempt && !waits && <Silences jobs={attempt.jobs} />}
      {ended && atPeers(ended) && <span class="muted">{atPeers(ended)}</span>}
      {last?.preempted && <Badge status="preempted" />}
      {waits ? (
        <Why entry={entry} />
      ) : (
        entry.reason && (
          <span class="muted">
            <Sentence text={entry.reason} />
          </span>
        )
      )}
    </div>
  );
}
