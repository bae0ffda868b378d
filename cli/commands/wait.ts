import type { Command } from "commander";
import pMap from "p-map";
import type { Client, EntryView } from "../../client/index.ts";
import type { Selection } from "../../shared/contract/schema/change.ts";
import { isFailure } from "../../shared/contract/schema/status.ts";
import { setOf } from "../../shared/rules/runs/id.ts";
import { connect } from "../connect.ts";
import { REQUESTS_AT_ONCE, waitForAll } from "../follow.ts";
import { examples } from "../help.ts";
import { note, report, wantsJson } from "../output.ts";
import { addSelection, type Filters, isFiltered, readSelection } from "../selection.ts";
import { entryTable, oldestFirst } from "../views/entries.ts";

export function register(program: Command): void {
  addSelection(program.command("wait"))
    .description("Wait for runs to end; exit 0 only if all succeeded or were skipped")
    .addHelpText("after", examples("wait 42 43", "wait --group a100 --status live"))
    .action(async (ids: string[], filters: Filters) => {
      const client = connect();
      const runs = await waitForAll(client, await select(client, readSelection("wait for", ids, filters)));
      report({ runs }, () => entryTable(runs, ["user"]) || "No runs match.");
      const failed = runs.find(({ status }) => isFailure(status));
      if (failed && !wantsJson()) note(`To see what went wrong: slotwise why ${failed.id}`);
    });
}

/** What matches now. A sweep stays folded where all of it matches, so that one question follows all its runs. */
async function select(client: Client, { ids, ...filters }: Selection): Promise<EntryView[]> {
  const { group, status, project } = filters;
  const each = async <T>(items: T[], find: (item: T) => Promise<EntryView | EntryView[]>) =>
    (await pMap(items, find, { concurrency: REQUESTS_AT_ONCE })).flat();
  const entries = ids
    ? await each(ids, (id) => client.runs.get(id, { fold: true }))
    : oldestFirst(await client.runs.list({ ...filters, fold: true }));
  if (ids ? !isFiltered(filters) : !group && !status && !project) return entries;
  return each(entries, async (entry) => {
    // A sweep's runs share its owner and project, which only the scheduler's own search has checked.
    const isChecked = !ids || !isFiltered({ ...filters, group: undefined });
    const isWholeSweep = entry.kind === "sweep" && isChecked && !status && entry.group === (group ?? entry.group);
    const whole = entry.kind === "run" ? !ids : isWholeSweep;
    if (whole) return entry;
    return withSweepsFolded(client, await client.runs.list({ ...filters, id: entry.id }));
  });
}

/** A sweep with `minSucceeded` speaks for its runs if all of them are selected, since some may fail. */
async function withSweepsFolded(client: Client, runs: EntryView[]): Promise<EntryView[]> {
  const members = runs.filter((run) => run.kind === "run" && run.index !== null);
  const ids = new Set(members.flatMap(({ id }) => setOf(id) ?? []));
  const sweeps = await pMap(ids, (id) => client.runs.get(id, { fold: true }), { concurrency: REQUESTS_AT_ONCE });
  const isWhole = (sweep: EntryView) =>
    sweep.kind === "sweep" &&
    sweep.minSucceeded &&
    members.filter(({ id }) => setOf(id) === sweep.id).length === sweep.total;
  const folded = new Map<string | undefined, EntryView>(sweeps.filter(isWhole).map((sweep) => [sweep.id, sweep]));
  return [...new Set(runs.map((run) => folded.get(setOf(run.id)) ?? run))];
}
