import type { UseQueryResult } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Link } from "wouter-preact";
import type { ResultRow } from "../../shared/contract/api/result-routes.ts";
import type { SetView } from "../../shared/contract/api/views.ts";
import { isActive, isEnded, isSuccess } from "../../shared/contract/schema/status.ts";
import { counted } from "../../shared/contract/units.ts";
import { numberIn } from "../charts/scale.ts";
import { clockTime, number, pairs, resultText } from "../format.ts";
import { runPath, useChoice } from "../navigation.ts";
import { RunActions } from "../parts/actions.tsx";
import { Why } from "../parts/explanation.tsx";
import { usePages } from "../parts/pager.tsx";
import { Empty, Loaded, Sentence } from "../parts/states.tsx";
import { Badge, standingOf } from "../parts/status.tsx";
import { useRankingRest } from "./queries.ts";
import { cellOf, filteredRows, RUNS_PER_PAGE, rankedSort, sortedRows, type Trials } from "./trials.ts";

interface Column {
  key: string;
  title: string;
  isNumeric?: boolean;
  /** Marks the goal, and tells a result from a parameter of the same name. */
  tag?: string;
}

const RUN_COLUMNS: Column[] = [
  { key: "run", title: "Run" },
  { key: "status", title: "Status" },
];

/** The goal comes first, so that it stays in view beside many parameters. */
function valueColumns({ goal, varied, results, metrics, rows }: Trials): Column[] {
  const params = varied.map((name) => {
    const key = `param.${name}`;
    return { key, title: name, isNumeric: rows.every((row) => numberIn(String(cellOf(row, key) ?? 0)) !== undefined) };
  });
  const reported = results.map((name, place) => ({
    key: `result.${name}`,
    title: name,
    isNumeric: metrics.includes(name),
    tag: goal && place === 0 ? "goal" : varied.includes(name) ? "result" : undefined,
  }));
  const step = rows.some((row) => row.step !== null) ? [{ key: "step", title: "Step", isNumeric: true }] : [];
  const goals = goal ? 1 : 0;
  return [...reported.slice(0, goals), ...params, ...step, ...reported.slice(goals)];
}

interface Props {
  set: SetView;
  ranking: UseQueryResult<Trials>;
  /** The filter of statuses. */
  status: string;
}

/** A sweep's runs with their parameters and results. It stands in for the list of runs, and has its buttons. */
export function TrialTable({ set, ranking, status }: Props): VNode {
  const lags = useRankingRest(set) > 1 && !isEnded(set.status);
  return (
    <>
      {lags && ranking.data && (
        <p class="ranked-at">
          <span class="muted">
            The table and the charts are as of {clockTime(ranking.dataUpdatedAt, true)}. A large sweep is read less
            often.
          </span>
          <button
            type="button"
            aria-disabled={ranking.isFetching}
            onClick={() => ranking.refetch({ cancelRefetch: false })}
          >
            Refresh
          </button>
        </p>
      )}
      <Loaded query={ranking}>{(trials) => <Page set={set} trials={trials} status={status} />}</Loaded>
    </>
  );
}

function Page({ set, trials, status }: Omit<Props, "ranking"> & { trials: Trials }): VNode {
  const [choice, choose] = useChoice("sort");
  const { cursor, pager } = usePages("trials-");
  const columns = useMemo(() => valueColumns(trials), [trials]);
  const all = [...RUN_COLUMNS, ...columns];
  const ranked = rankedSort(trials.goal);
  const sort = all.some(({ key }) => choice === key || choice === `-${key}`) ? choice : ranked;
  const rows = useMemo(() => filteredRows(sortedRows(trials, sort), status), [trials, sort, status]);
  const start = Math.max(0, Math.trunc(Number(cursor)) || 0);
  const shown = rows.slice(start, start + RUNS_PER_PAGE);
  const end = start + shown.length;
  const sortBy = (next: string) => choose(next === ranked ? "" : next);
  const range = `${number(start + 1)} to ${number(end)} of ${counted(rows.length, "run")}`;
  const remarks = [
    shown.length > 0 && shown.length < rows.length && `${range}.`,
    trials.goal && sort === ranked && "Best first; runs that were pruned or failed follow the others.",
    trials.namesLeftOut > 0 && `${counted(trials.namesLeftOut, "more column")}: see \`slotwise results ${set.id}\`.`,
  ];
  return (
    <>
      {shown.length === 0 ? (
        <Empty title={rows.length > 0 ? "None on this page" : "No runs match"} />
      ) : (
        <div class="scrolls">
          <table class="trials" aria-label="Parameters and results">
            <thead>
              <tr>
                {all.map((column) => (
                  <Heading key={column.key} column={column} sort={sort} ranked={ranked} onSort={sortBy} />
                ))}
                <th scope="col" class="plain">
                  <span class="unseen">Detail</span>
                </th>
                <th scope="col" class="plain">
                  <span class="unseen">Actions</span>
                </th>
              </tr>
            </thead>
            <tbody>
              {shown.map((row) => (
                <Row key={row.id} set={set} row={row} columns={columns} isBest={row.id === trials.best} />
              ))}
            </tbody>
          </table>
        </div>
      )}
      <footer class="detail muted">
        <Sentence text={remarks.filter(Boolean).join(" ")} />
        {Object.keys(trials.fixed).length > 0 && (
          <span class="fixed">
            All have <span class="mono">{pairs(trials.fixed)}</span>
          </span>
        )}
      </footer>
      {pager(end < rows.length ? String(end) : null)}
    </>
  );
}

function Heading(props: { column: Column; sort: string; ranked: string; onSort(sort: string): void }): VNode {
  const { column, sort, ranked, onSort } = props;
  const [up, down] = [column.key, `-${column.key}`];
  const first = ranked === down ? down : up;
  const direction = sort === up ? "ascending" : sort === down ? "descending" : undefined;
  return (
    <th scope="col" aria-sort={direction} class={column.isNumeric ? "figure" : undefined}>
      <button type="button" title={column.title} onClick={() => onSort(direction ? (sort === up ? down : up) : first)}>
        <bdi>{column.title}</bdi> {column.tag && <span class="tag">{column.tag}</span>}
      </button>
    </th>
  );
}

function Row({
  set,
  row,
  columns,
  isBest,
}: {
  set: SetView;
  row: ResultRow;
  columns: Column[];
  isBest: boolean;
}): VNode {
  const { id, status } = row;
  return (
    <tr class={isBest ? "is-best" : row.pruned ? "muted" : undefined}>
      <td>
        <Link class="mono" href={runPath(id)}>
          {id}
        </Link>{" "}
        {isBest && <span class="tag">best</span>}
      </td>
      <td>
        <Badge status={standingOf(row)} />
      </td>
      {columns.map(({ key, title, isNumeric }) => {
        const cell = cellOf(row, key);
        return (
          <td key={key} class={isNumeric ? "cell figure" : "cell"} data-label={title} title={cell?.toString()}>
            {cell !== undefined && <bdi>{key === "step" ? cell : resultText(cell)}</bdi>}
          </td>
        );
      })}
      <td class="wide">{!isActive(status) && !isSuccess(status) && <Why entry={row} />}</td>
      <td>
        <RunActions entry={{ kind: "run", id, status, name: set.name, group: set.group, user: set.user }} />
      </td>
    </tr>
  );
}
