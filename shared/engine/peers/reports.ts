import { PeerTrouble } from "../../ports/peers/call.ts";
import type { Answer } from "../../rules/peers/answers.ts";
import type { RemoteJob } from "../../rules/peers/remote.ts";
import { reportsIn } from "../../rules/results/report-line.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { sortable } from "../../rules/sortable.ts";
import type { Context } from "../context.ts";
import { recordReports } from "../results/record.ts";
import type { Asker } from "./asker.ts";

/** Takes in what a run at a peer has newly reported. If that fails the answer does not count, so no end comes before its results. */
export async function withReportsFetched(
  context: Context,
  asker: Asker,
  run: Run,
  job: RemoteJob,
  answer: Answer,
): Promise<Answer> {
  const attempt = openAttempt(run);
  if (!attempt || answer.kind !== "view" || job.party !== undefined || job.sent === 0) return answer;
  const { reported, phase } = answer.view;
  if (reported === undefined || reported === job.remote.reported) return answer;
  try {
    const { version, lines, isThinned } = await (await asker.at(job.remote.peer)).readReports(job.name);
    const placed = lines.map((text, index) => ({ id: sortable(version) + sortable(index, 6), text }));
    const reports = reportsIn(placed, attempt.number, attempt.jobs.indexOf(job));
    await recordReports(context, run.id, reports, { hasEnded: phase === "ended", isThinned });
    return answer;
  } catch (error) {
    if (!(error instanceof PeerTrouble)) throw error;
    // A refusal is final, as for a run that the host has cleaned.
    return error.kind === "silent" ? { kind: "silent", reason: error.message } : answer;
  }
}
