import { type Command, Option } from "commander";
import { type Client, type EntryView, type SeriesView, SlotwiseError } from "../../client/index.ts";
import { pages } from "../../client/pages.ts";
import { quote, Refusal, unknownName } from "../../shared/contract/errors.ts";
import { resultName, sortOrder } from "../../shared/contract/schema/goal.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { counted } from "../../shared/contract/units.ts";
import { bestOf, goalForSort, goalOf } from "../../shared/rules/results/goal.ts";
import { connect } from "../connect.ts";
import { printCsv } from "../csv.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { needingUpdate } from "../older-scheduler.ts";
import { isTerminal, lineWidth, note, print, printJson, report, safe, wantsJson } from "../output.ts";
import { readId } from "../selection.ts";
import { parser } from "../values.ts";
import { own } from "../views/reported.ts";
import {
  type Ranked,
  resultsCsv,
  resultsTable,
  SERIES_CSV_HEADING,
  seriesCsv,
  seriesRows,
  seriesTable,
} from "../views/results.ts";

interface Options {
  sort?: string;
  csv?: boolean;
  series?: string;
  best?: boolean;
  all?: boolean;
}

/** More would push the best off a terminal's screen. */
const A_SCREEN = 20;
/** A table and JSON are made whole before they are printed. */
const MOST_POINTS_HELD = 500_000;

export function register(program: Command): void {
  program
    .command("results")
    .description("Rank the runs of a sweep by what they reported, best first")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .option("--sort <name>", "By this result, or max:NAME or min:NAME (default: the goal)", parser("--sort", sortOrder))
    .option("--csv", "Print CSV that is safe to open in a spreadsheet")
    .addOption(
      new Option("--series <name>", "Print this metric at each step")
        .argParser(parser("--series", resultName))
        .conflicts("sort"),
    )
    .addOption(new Option("--best", "Print only the id of the best run").conflicts(["csv", "series"]))
    .option("--all", "On a terminal too, list every run and column")
    .addHelpText(
      "after",
      examples(
        "results 42",
        "results 42 --sort min:loss --csv > runs.csv",
        "results 42.7 --series loss",
        'run --from "$(slotwise results 42 --best)" --param epochs=100',
      ),
    )
    .action((id: string, options: Options) => needingUpdate("results", show(connect(), id, options)));
}

async function show(client: Client, id: string, options: Options): Promise<void> {
  const { sort, csv, series, best } = options;
  if (csv && wantsJson()) throw new Refusal("give either --csv or --json, not both");
  if (best) await showBest(client, id, sort);
  else if (series !== undefined) await showSeries(client, id, series, csv);
  else if (csv) printCsv(resultsCsv(await client.runs.results(id, { sort })));
  else if (wantsJson()) printJson(await client.runs.results(id, { sort }));
  else await showTable(client, id, options);
}

async function showTable(client: Client, id: string, { sort, all }: Options): Promise<void> {
  const limit = isTerminal(invocation().stdout) && !all ? A_SCREEN : undefined;
  const ranked = await client.runs.results(id, { sort, limit });
  const { goal, best, total, runs } = ranked;
  const { text, leftOut } = resultsTable(ranked, goalForSort(sort, goal ?? undefined), all ? Infinity : lineWidth());
  print(text);
  if (best) note(safe(`The best by ${goal} is ${best}${runs.some((run) => run.id === best) ? " (*)" : ""}.`));
  else if (total > 1 || !hasResults(ranked)) note(safe(await whyNoBest(client, id, ranked, goal)));
  const more = [
    total > runs.length && counted(total - runs.length, "more run"),
    leftOut > 0 && counted(leftOut, "more column"),
  ].filter(Boolean);
  if (more.length > 0) note(`${all ? "--json" : "--all"} shows ${more.join(" and ")}.`);
}

function hasResults({ runs }: Ranked): boolean {
  return runs.some(({ results }) => Object.keys(results).length > 0);
}

async function showBest(client: Client, id: string, sort: string | undefined): Promise<void> {
  // First, or the answer could be from before an end that this shows.
  const { status } = await client.runs.get(id, { fold: true });
  const ranked = await client.runs.results(id, { sort, limit: 1 });
  const order = goalForSort(sort, ranked.goal ?? undefined);
  if (order === undefined) throw new Refusal(await whyNoBest(client, id, ranked, order));
  const goal = goalOf(order);
  const first = ranked.runs.map((run) => ({ ...run, value: own(run.results, goal.name) }));
  const best = bestOf(first, goal)?.id;
  if (best === undefined) throw new SlotwiseError(await whyNoBest(client, id, ranked, order), "failed");
  report({ best }, () => best);
  if (!isEnded(status)) note(`That is the best so far: ${id} has not ended.`);
}

/** `ranked` is sorted by `goal`, so its first run is the nearest to being best. */
async function whyNoBest(client: Client, id: string, ranked: Ranked, goal: string | null | undefined): Promise<string> {
  if (goal) {
    const { name } = goalOf(goal);
    const values = ranked.runs.map(({ results }) => own(results, name));
    if (values.some((value) => typeof value === "number"))
      return `Every run of ${id} that reported ${quote(name)} was pruned or did not succeed, so none is best.`;
    const names = Object.keys(ranked.runs[0]?.results ?? {});
    if (names.length === 0) return nothingReported(id, name);
    const others = names.includes(name) ? "" : ` ${ranked.runs[0]?.id} has reported ${names.join(", ")}.`;
    return `No run of ${id} has reported a finite number for ${quote(name)}, so none is best.${others}`;
  }
  const entry = await client.call("getRun", { params: { id } });
  const sweeps = (entry.kind === "run" ? [] : (entry.steps ?? [])).filter(hasGoal).map((step) => step.id);
  if (sweeps.length > 0) return `A pipeline has no best run. Name its sweep: ${sweeps.join(" or ")}.`;
  const hasNone = !hasResults(ranked) && ranked.total === ranked.runs.length;
  const advice = hasNone
    ? `Nothing has been reported. ${howToReport("acc")}`
    : "Give --sort max:NAME or --sort min:NAME.";
  return `${id} has no goal, so no run is best. ${advice}`;
}

function hasGoal(step: EntryView): boolean {
  return step.kind === "sweep" && step.goal !== null;
}

function howToReport(name: string): string {
  return `A job reports by printing a line such as: @slotwise {"step": 1, ${JSON.stringify(name)}: 0.5}`;
}

function nothingReported(id: string, name: string): string {
  return `No run of ${id} has reported ${quote(name)}. ${howToReport(name)}`;
}

async function showSeries(client: Client, id: string, name: string, asCsv = false): Promise<void> {
  const held: SeriesView[] = [];
  const thinned: string[] = [];
  let points = 0;
  for await (const { series } of pages((cursor) =>
    client.call("getSeries", { params: { id }, query: { name, cursor } }),
  )) {
    const rows = seriesRows(series);
    if (rows.length === 0) continue;
    if (asCsv) printCsv(`${points === 0 ? `${SERIES_CSV_HEADING}\n` : ""}${seriesCsv(rows)}`);
    else held.push(...series);
    thinned.push(...series.filter((each) => each.thinned).map((each) => each.id));
    points += rows.length;
    if (!asCsv && points > MOST_POINTS_HELD)
      throw new Refusal(`--series: ${id} has over ${counted(MOST_POINTS_HELD, "point")}. Use --csv, or name one run.`);
  }
  if (points === 0) await explainNoSeries(client, id, name);
  if (asCsv && points === 0) print(SERIES_CSV_HEADING);
  const rows = seriesRows(held);
  if (!asCsv) report({ series: rows, thinned }, () => seriesTable(rows));
  if (thinned.length > 0)
    note(`${counted(thinned.length, "run")} reported more steps than are kept, so some are left out.`);
}

/** Before any report, every name may still come. */
async function explainNoSeries(client: Client, id: string, name: string): Promise<void> {
  const names = new Set((await client.runs.results(id)).runs.flatMap(({ results }) => Object.keys(results)));
  if (names.size === 0) return note(safe(nothingReported(id, name)));
  if (!names.has(name)) throw new Refusal(`--series: ${unknownName("result", name, [...names]).message}`);
  throw new Refusal(`--series: ${quote(name)} has no series. That takes a number, reported together with a "step".`);
}
