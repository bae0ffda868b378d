import pMap from "p-map";
import type { Ranking, ResultRow, SeriesView } from "../../contract/api/result-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { readSeries, type SeriesOf } from "../../engine/results/series.ts";
import { findEntries, findEntry } from "../../engine/runs/find.ts";
import { entryOf, membersAt, runsOf } from "../../engine/runs/traverse.ts";
import { readPlan } from "../../engine/sets/plans.ts";
import { bestOf, byGoal, goalForSort, goalOf } from "../../rules/results/goal.ts";
import { resultsOf, seriesNamesOf } from "../../rules/results/reported.ts";
import { asItRan, isPruned } from "../../rules/results/run-results.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { setsAround } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";

/** A Lambda's reply is limited to 6 MB. */
const MOST_PAGE_BYTES = 4 * 1024 * 1024;
const RUNS_PER_READ = 100;
/** That one page of series looks at, however few of them have any. */
const MOST_RUNS_SCANNED = 1_000;

export async function rankRuns(
  context: Context,
  id: string,
  { sort, limit = bounds.runsPerSubmission, cursor = "0" }: { sort?: string; limit?: number; cursor?: string },
): Promise<Ranking> {
  if (!/^\d{1,5}$/.test(cursor)) throw new Refusal("cursor: this is not a cursor of these results");
  const entry = await findEntry(context, id);
  const ownGoal = entry.kind === "run" ? entry.given.goal : entry.goal;
  const order = goalForSort(sort, ownGoal);
  const goal = ownGoal ?? order;
  const rows = await rowsOf(context, entry);
  if (sort !== undefined && order !== ownGoal) checkReported(rows, order);

  const ranked = order === undefined ? rows : contendersAt(order, rows).sort(byGoal(goalOf(order)));
  const runs: ResultRow[] = [];
  let bytes = 0;
  for (const each of ranked.slice(Number(cursor), Number(cursor) + limit)) {
    const row = "row" in each ? each.row : each;
    bytes += Buffer.byteLength(JSON.stringify(row));
    if (bytes > MOST_PAGE_BYTES) break;
    runs.push(row);
  }
  const next = Number(cursor) + runs.length;
  return {
    goal: goal ?? null,
    best: (goal && bestOf(contendersAt(goal, rows), goalOf(goal))?.row.id) ?? null,
    total: rows.length,
    runs,
    cursor: next < rows.length ? String(next) : null,
  };
}

function contendersAt(goal: string, rows: ResultRow[]) {
  const { name } = goalOf(goal);
  return rows.map((row) => ({
    row,
    status: row.status,
    value: Object.hasOwn(row.results, name) ? row.results[name] : undefined,
  }));
}

/** Before any report, every name may still come. */
function checkReported(rows: ResultRow[], order = ""): void {
  const names = new Set(rows.flatMap(({ results }) => Object.keys(results)));
  const { name } = goalOf(order);
  if (names.size > 0 && !names.has(name)) throw new Refusal(`sort: ${unknownName("result", name, [...names]).message}`);
}

function rowOf(run: Run): ResultRow {
  return {
    id: run.id,
    status: run.status,
    pruned: isPruned(run),
    step: run.reported?.step?.value ?? null,
    params: asItRan(run).given.params ?? {},
    results: resultsOf(run.reported),
  };
}

/** In the order of the runs. Only rows are held, since the runs of a large sweep take far more room. */
async function rowsOf(context: Context, entry: Entry): Promise<ResultRow[]> {
  if (entry.kind === "run") return [rowOf(entry)];
  const plan = await readPlan(context, entry.id);
  if (!plan) return [];
  const starts = Array.from({ length: Math.ceil(entry.total / RUNS_PER_READ) }, (_, page) => page * RUNS_PER_READ);
  const readPage = async (start: number): Promise<ResultRow[]> => {
    const positions = Array.from({ length: Math.min(RUNS_PER_READ, entry.total - start) }, (_, at) => start + at);
    const members = (await membersAt(context, plan, entry, positions)).map(entryOf);
    if (members.every((member) => member.kind === "run")) return members.map(rowOf);
    return (await pMap(members, (member) => rowsOf(context, member), { concurrency: 1 })).flat();
  };
  return (await pMap(starts, readPage, { concurrency: 8 })).flat();
}

export async function listSeries(
  context: Context,
  id: string,
  { name, runs, cursor }: { name?: string; runs?: string[]; cursor?: string },
): Promise<{ series: SeriesView[]; cursor: string | null }> {
  if (cursor !== undefined && !/^\d{1,5}(\.\d{1,5})?$/.test(cursor)) {
    throw new Refusal("cursor: this is not a cursor of these series");
  }
  const wanted: SeriesOf[] = [];
  let [scanned, next]: [number, string | null] = [0, null];
  for await (const { run, place } of chosenRuns(context, id, runs, cursor)) {
    const names = seriesNamesOf(run.reported).filter((each) => name === undefined || each === name);
    if (++scanned > MOST_RUNS_SCANNED || wanted.length + names.length > bounds.seriesPerPage) {
      next = place;
      break;
    }
    wanted.push(...names.map((each) => ({ run, name: each })));
  }
  const series = (await readSeries(context, wanted)).map(
    ({ run, name: metric, series: { points, stride } }): SeriesView => ({
      id: run.id,
      name: metric,
      points: points.map(([step, value]) => [step, value]),
      thinned: stride !== undefined,
    }),
  );
  return { series, cursor: next };
}

/** Each with the cursor that starts at it. */
async function* chosenRuns(context: Context, id: string, ids: string[] | undefined, cursor: string | undefined) {
  const entry = await findEntry(context, id);
  if (!ids) {
    const from = cursor?.split(".").map(Number);
    for await (const { run } of runsOf(context, entry, { from })) yield { run, place: run.path.join(".") };
    return;
  }
  const stranger = ids.find((each) => each !== id && !setsAround(each).includes(id));
  if (stranger) throw new Refusal(`runs: ${stranger} is not a run of ${id}`);
  for (const [position, run] of (await findEntries(context, [...new Set(ids)])).entries()) {
    if (run.kind !== "run") throw new Refusal(`runs: ${run.id} is a ${run.kind}. Name its runs.`);
    if (position >= Number(cursor ?? 0)) yield { run, place: String(position) };
  }
}
