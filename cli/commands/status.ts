import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Client, EntryView, RunFilter, Transport } from "../../client/index.ts";
import { isBilled, mayPass } from "../../client/polling.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { colours, isTerminal, print, safe, safeLines, wantsJson } from "../output.ts";
import { ownersMatter } from "../owners.ts";
import { type Reach, search } from "../search.ts";
import { addFilters, type Filters, filtersIn, isFiltered, readId } from "../selection.ts";
import { entryTable, oldestFirst } from "../views/entries.ts";
import { slotTable } from "../views/queues.ts";
import { bestText } from "../views/reported.ts";

interface Query extends Filters {
  id?: string;
  all?: boolean;
}

interface Listing {
  entries: EntryView[];
  /** What was left out, if anything. */
  omitted?: string;
  gaveUp?: boolean;
}

/** A page passes over 2,000 runs, so these get past the largest submission. */
const A_SCREEN: Reach = { rows: 50, pages: 6 };
const EVERYTHING: Reach = { rows: Infinity, pages: Infinity };
const NOT_SEARCHED = "Older runs were not searched";
const LATEST_ENDED = 10;

export function register(program: Command): void {
  const command = program
    .command("status")
    .description("List live runs and the latest ended ones")
    .argument("[id]", "List the runs of this sweep or pipeline", readId);
  addFilters(command)
    .option("--all", "List every run, with sweeps unfolded")
    .option("--watch", "Keep the list up to date")
    .addHelpText("after", examples("status --group a100 --watch", "status 42 --status failed", "status --mine"))
    .action(async (id: string | undefined, { all, watch, ...options }: Query & { watch?: boolean }) => {
      const client = connect();
      const query = { ...filtersIn(options), id, all };
      const render = () => (wantsJson() ? renderJson(client, query, watch ? 0 : 2) : renderTables(client, query));
      if (watch) await keepPrinting(render, client.transport);
      else print(await render());
    });
}

async function list(client: Client, { all, ...filter }: Query, reach: Reach): Promise<Listing> {
  if (!all && !filter.id && !filter.status) return overview(client, filter, reach);
  // One submission is bounded by itself.
  const found = await search(client, filter, all ? EVERYTHING : { ...reach, ...(filter.id && { pages: Infinity }) });
  if (found.gaveUp) return { entries: found.entries, omitted: NOT_SEARCHED, gaveUp: true };
  return { entries: found.entries, omitted: found.hasMore ? "More runs match" : undefined };
}

async function overview(client: Client, filters: Filters, reach: Reach): Promise<Listing> {
  const folded = (filter: RunFilter, rows = reach.rows) =>
    search(client, { ...filters, ...filter, fold: true }, { ...reach, rows });
  // Live runs first: one that ends between the two questions is then seen twice, instead of never.
  const live = await folded({ status: "live" });
  // The list starts at the newest, so a long queue would hide what is running.
  const active = live.hasMore || live.gaveUp ? await folded({ status: "starting,running,stopping" }) : undefined;
  const ended = await folded({ order: "ended" }, LATEST_ENDED);
  const shown = [live, active, ended].flatMap((found) => found?.entries ?? []);
  const gaveUp = live.gaveUp || ended.gaveUp;
  const older = gaveUp ? NOT_SEARCHED : ended.hasMore ? "Older runs are left out" : undefined;
  return {
    entries: [...new Map(shown.map((entry) => [entry.id, entry])).values()],
    omitted: live.hasMore ? "More runs are live" : older,
    gaveUp,
  };
}

async function renderJson(client: Client, query: Query, indent: number): Promise<string> {
  const runs: EntryView[][] = [];
  const { group, project } = query;
  for (const entry of oldestFirst((await list(client, query, EVERYTHING)).entries)) {
    runs.push(entry.kind === "run" ? [entry] : await client.runs.list({ id: entry.id, group, project }));
  }
  return safeLines(JSON.stringify({ runs: runs.flat() }, null, indent));
}

async function renderTables(client: Client, query: Query): Promise<string> {
  const [{ entries, omitted, gaveUp }, groups, limits, asked] = await Promise.all([
    list(client, query, A_SCREEN),
    client.groups.list(),
    client.limits.list(),
    query.id ? client.runs.get(query.id, { fold: true }) : undefined,
  ]);
  const filtered = query.id || isFiltered(query);
  const noMatch = gaveUp ? "None of the newest runs match." : "No runs match.";
  const none = filtered ? noMatch : "No runs yet. Queue one with `slotwise run -- COMMAND`.";
  const hint = omitted ? `\n${colours().dim(`${omitted}; --all lists them.`)}` : "";
  const slots = slotTable(
    groups.filter(({ name }) => !query.id && name === (query.group ?? name)),
    limits,
  );
  const best = asked?.kind === "sweep" && bestText(asked);
  const leader = best ? `\nThe best${isEnded(asked.status) ? "" : " so far"} is ${safe(best)}.` : "";
  const hasOwners = !query.mine && !query.user && (await ownersMatter(client, entries));
  return `${slots}\n\n${entryTable(oldestFirst(entries), hasOwners ? [] : ["user"]) || none}${hint}${leader}`.trimStart();
}

/** Redraws a terminal; to a pipe, prints again only what has changed. It outlasts a restart of the scheduler. */
async function keepPrinting(render: () => Promise<string>, transport: Transport): Promise<never> {
  const { stdout } = invocation();
  const outage = (error: unknown) => {
    if (!mayPass(error, transport)) throw error;
    return wantsJson() ? undefined : safeLines(error.message);
  };
  let last: string | undefined;
  for (let text: string | undefined = await render(); ; text = await render().catch(outage)) {
    if (text !== undefined && isTerminal(stdout) && !wantsJson()) {
      stdout.write(`\x1b[H${fitHeight(text, stdout.rows || 24).join("\x1b[K\n")}\x1b[K\n\x1b[J`);
    } else if (text !== undefined && text !== last) print(text);
    last = text;
    await sleep(isBilled(transport) ? 5_000 : 1_000);
  }
}

/** Keeps the groups at the top and the newest runs at the bottom. */
function fitHeight(text: string, rows: number): string[] {
  const lines = text.split("\n");
  const half = Math.max(1, Math.floor((rows - 2) / 2));
  return lines.length < rows ? lines : [...lines.slice(0, half), "…", ...lines.slice(-half)];
}
