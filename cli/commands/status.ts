import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { type Client, type EntryView, SlotwiseError } from "../../client/index.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { colours, isTerminal, print, safeLines, wantsJson } from "../output.ts";
import { addFilters, type Filters, readId } from "../selection.ts";
import { entryTable, oldestFirst } from "../views/entries.ts";
import { slotTable } from "../views/queues.ts";

interface Query extends Filters {
  id?: string;
  all?: boolean;
}

interface Listing {
  entries: EntryView[];
  /** What was left out, if anything. */
  omitted?: string;
}

const MOST_ROWS = 50;
const LATEST_ENDED = 10;

export function register(program: Command): void {
  const command = program
    .command("status")
    .description("List live runs and the latest ended ones")
    .argument("[id]", "List the runs of this sweep or pipeline", readId);
  addFilters(command)
    .option("--all", "List every run, with sweeps unfolded")
    .option("--watch", "Keep the list up to date")
    .addHelpText("after", examples("status --group a100 --watch", "status 42 --status failed"))
    .action(async (id: string | undefined, { group, status, all, watch }: Query & { watch?: boolean }) => {
      const client = connect();
      const query = { id, group, status, all };
      const render = () => (wantsJson() ? renderJson(client, query, watch ? 0 : 2) : renderTables(client, query));
      if (watch) await keepPrinting(render, client.transport.local ? 1_000 : 5_000);
      else print(await render());
    });
}

async function list(client: Client, { all, ...filter }: Query, mostRows: number): Promise<Listing> {
  if (!all && !filter.id && !filter.status) return overview(client, filter.group, mostRows);
  const most = all ? Infinity : mostRows;
  const runs = await client.runs.list({ ...filter, limit: most + 1 });
  return { entries: runs.slice(0, most), omitted: runs.length > most ? "More runs match" : undefined };
}

async function overview(client: Client, group: string | undefined, mostRows: number): Promise<Listing> {
  const folded = (status: string, limit: number) => client.runs.list({ group, status, limit, fold: true });
  // Live runs first: one that ends between the two questions is then seen twice, instead of never.
  const live = await folded("live", mostRows + 1);
  // The list starts at the newest, so a long queue would hide what is running.
  const active = live.length > mostRows ? await folded("starting,running,stopping", mostRows) : [];
  const ended = await client.runs.list({ group, order: "ended", limit: LATEST_ENDED + 1, fold: true });
  const shown = [...live.slice(0, mostRows), ...active, ...ended.slice(0, LATEST_ENDED)];
  const older = ended.length > LATEST_ENDED ? "Older runs are left out" : undefined;
  return {
    entries: [...new Map(shown.map((entry) => [entry.id, entry])).values()],
    omitted: live.length > mostRows ? "More runs are live" : older,
  };
}

async function renderJson(client: Client, query: Query, indent: number): Promise<string> {
  const runs: EntryView[][] = [];
  for (const entry of oldestFirst((await list(client, query, Infinity)).entries)) {
    runs.push(entry.kind === "run" ? [entry] : await client.runs.list({ id: entry.id, group: query.group }));
  }
  return safeLines(JSON.stringify({ runs: runs.flat() }, null, indent));
}

async function renderTables(client: Client, query: Query): Promise<string> {
  const [{ entries, omitted }, groups] = await Promise.all([list(client, query, MOST_ROWS), client.groups.list()]);
  const filtered = query.id || query.group || query.status;
  const none = filtered ? "No runs match." : "No runs yet. Queue one with `slotwise run -- COMMAND`.";
  const hint = omitted ? `\n${colours().dim(`${omitted}; --all lists them.`)}` : "";
  const slots = slotTable(groups.filter(({ name }) => !query.id && name === (query.group ?? name)));
  return `${slots}\n\n${entryTable(oldestFirst(entries)) || none}${hint}`.trimStart();
}

/** Redraws a terminal; to a pipe, prints again only what has changed. It outlasts a restart of the scheduler. */
async function keepPrinting(render: () => Promise<string>, pause: number): Promise<never> {
  const { stdout } = invocation();
  const outage = (error: unknown) => {
    if (!(error instanceof SlotwiseError) || (error.kind === "refused" && error.status !== 401)) throw error;
    return wantsJson() ? undefined : safeLines(error.message);
  };
  let last: string | undefined;
  for (let text: string | undefined = await render(); ; text = await render().catch(outage)) {
    if (text !== undefined && isTerminal(stdout) && !wantsJson()) {
      stdout.write(`\x1b[H${fitHeight(text, stdout.rows || 24).join("\x1b[K\n")}\x1b[K\n\x1b[J`);
    } else if (text !== undefined && text !== last) print(text);
    last = text;
    await sleep(pause);
  }
}

/** Keeps the groups at the top and the newest runs at the bottom. */
function fitHeight(text: string, rows: number): string[] {
  const lines = text.split("\n");
  const half = Math.max(1, Math.floor((rows - 2) / 2));
  return lines.length < rows ? lines : [...lines.slice(0, half), "…", ...lines.slice(-half)];
}
