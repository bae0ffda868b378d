import type { Context } from "../../engine/context.ts";
import { pollJobs, pollOutputs } from "../../engine/jobs/poll.ts";
import { pullPeers } from "../../engine/peers/pull.ts";
import { followLogs } from "../../engine/results/follow.ts";
import type { Edit } from "../../engine/runs/commit.ts";
import { applyPoll, type Poll } from "../../rules/jobs/observe.ts";
import { applyPull } from "../../rules/peers/answers.ts";
import type { Run } from "../../rules/runs/run.ts";

/** Asks Batch, the logs and the peers about these runs. `record` writes the answers on any one of them. */
export async function askAbout(
  context: Context,
  runs: Run[],
  failed?: (error: unknown) => undefined,
): Promise<{ poll: Poll; record: Edit<Run> }> {
  const poll = await pollJobs(context, runs, failed);
  await followLogs(context, runs, poll.reports.values());
  await pollOutputs(context, runs, poll);
  const pulls = await pullPeers(context, runs);
  const record: Edit<Run> = (draft, moment) => {
    applyPoll(draft, poll, moment.now);
    const pull = pulls.get(draft.id);
    if (pull) applyPull(draft, pull, moment);
  };
  return { poll, record };
}
