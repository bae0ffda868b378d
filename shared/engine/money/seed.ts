import { reconcilerKey } from "../../ports/keys.ts";
import { type Stored, Table } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { runsOf, submissions } from "../runs/traverse.ts";
import { bill } from "./bill.ts";
import { chargeRuns } from "./charges.ts";

// Format 1 charged nothing, so its usage is worked out from the runs that it left.

const RUNS_PER_PAGE = 100;
const PROGRESS = reconcilerKey("usage-seed");

const progress = new Table<{ from?: string; isDone?: boolean }>();

/** Charges these submissions' runs, if format 1 may have run them. Says whether the allowance reached to the end. */
export async function chargeOld(context: Context, some: Stored<Entry>[]): Promise<boolean> {
  let page: Run[] = [];
  for (const submission of some.filter(({ value }) => value.user === undefined)) {
    for await (const { run } of runsOf(context, submission)) {
      if (page.push(run) < RUNS_PER_PAGE) continue;
      if (!context.allowance.spend()) return false;
      await chargeRuns(context, page);
      page = [];
    }
  }
  await chargeRuns(context, page);
  return true;
}

/** Goes through all submissions once, over as many passes as that takes. */
export async function seedUsage(context: Context): Promise<void> {
  const { from, isDone } = (await progress.get(context, PROGRESS))?.value ?? {};
  if (isDone) return;
  let page: Stored<Entry>[] = [];
  for await (const submission of submissions(context, { from })) {
    if (page.push(submission) < RUNS_PER_PAGE && submission.value.kind === "run") continue;
    if (!context.allowance.spend() || !(await chargeOld(context, page))) return;
    await progress.put(context, PROGRESS, { from: String(Number(submission.value.id) + 1) });
    await bill(context);
    page = [];
  }
  if (!(await chargeOld(context, page))) return;
  await progress.put(context, PROGRESS, { isDone: true });
  await bill(context);
}
