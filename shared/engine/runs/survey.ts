import { bounds } from "../../contract/bounds.ts";
import { isEnded } from "../../contract/schema/status.ts";
import type { TablePorts } from "../../ports/table.ts";
import type { Run } from "../../rules/runs/run.ts";
import { mayBeInGroup, runsOf, submissions } from "./traverse.ts";

/** The largest submission, with room for what is queued beside it. */
const MOST_READ = bounds.runsPerSubmission + 2_000;
/** A set costs calls of its own however small it is, where runs are read a hundred to a call. */
const COST_OF_A_SET = 20;

/**
 * Visits the live runs of a group (or of all), oldest first, as far as one request can afford. Other groups' runs have
 * to be read past, so they count too. Says whether it reached them all.
 */
export async function surveyLiveRuns(
  ports: TablePorts,
  group: string | undefined,
  visit: (run: Run) => void,
): Promise<boolean> {
  let left = MOST_READ;
  for await (const submission of submissions(ports, { liveOnly: true })) {
    if (left <= 0) return false;
    const { value } = submission;
    if (!mayBeInGroup(value, group)) {
      left--;
      continue;
    }
    if (value.kind !== "run") left -= COST_OF_A_SET;
    for await (const { run } of runsOf(ports, submission, { status: ["live"] })) {
      if (left-- <= 0) return false;
      if (!isEnded(run.status) && mayBeInGroup(run, group)) visit(run);
    }
  }
  return true;
}
