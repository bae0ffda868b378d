import type { Command } from "commander";
import type { Client, EntryView, SetDetail, Status } from "../../client/index.ts";
import { attemptNumber } from "../../shared/contract/schema/fields.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { print, printJson, wantsJson } from "../output.ts";
import { withOwnerIfItMatters } from "../owners.ts";
import { readId } from "../selection.ts";
import { parser } from "../values.ts";
import { describeRun } from "../views/run.ts";
import { describeSet } from "../views/set.ts";

const MOST_RUNS_SHOWN = 50;
const NOTABLE: Status[] = ["failed", "timed-out", "running"];

export function register(program: Command): void {
  program
    .command("show")
    .description("Show a run and its attempts, a sweep, or a pipeline's graph")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .option("--attempt <n>", "With the spec that this attempt ran", parser("--attempt", attemptNumber))
    .addHelpText("after", examples("show 42", "show 42 --attempt 1", "show 42.train --json"))
    .action(async (id: string, { attempt }: { attempt?: number }) => {
      const client = connect();
      if (wantsJson()) return printJson(await client.runs.get(id, { attempt }));
      const found = await withOwnerIfItMatters(
        client,
        await client.call("getRun", { params: { id }, query: { attempt } }),
      );
      print(found.kind === "run" ? describeRun(found, attempt) : describeSet(found, await runsToShow(client, found)));
    });
}

/** Of a large sweep, the best run and those that need a look come before the first ones. */
async function runsToShow(client: Client, set: SetDetail): Promise<EntryView[]> {
  const { id, kind, total, counts, best, runs = [] } = set;
  if (kind !== "sweep" || total <= MOST_RUNS_SHOWN) return runs;
  const status = NOTABLE.filter((status) => counts[status]);
  const notable = status.length > 0 ? await client.runs.list({ id, status, limit: MOST_RUNS_SHOWN }) : [];
  const all = [...(best ? [await client.runs.get(best.id)] : []), ...notable, ...runs];
  const chosen = [...new Map(all.map((run) => [run.id, run])).values()].slice(0, MOST_RUNS_SHOWN);
  return chosen.sort((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
}
