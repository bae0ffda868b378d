import type { Context } from "../../engine/context.ts";
import { continueLater } from "../../engine/continue-later.ts";
import { pullPeers } from "../../engine/peers/pull.ts";
import { advance } from "../../engine/runs/commit.ts";
import { readRun, readRuns } from "../../engine/runs/store.ts";
import { readPeers } from "../../ports/peers/directory.ts";
import { applyPull } from "../../rules/peers/answers.ts";
import { pendingJobs } from "../../rules/peers/remote.ts";

/** A push is only a reason to ask. The answer is the same whichever runs exist. */
export async function hearNews(context: Context, from: string, ids: string[]): Promise<void> {
  const peer = (await readPeers(context)).find(({ id }) => id === from);
  if (!peer) return;
  for (const run of (await readRuns(context, ids)).values()) {
    if (pendingJobs(run).some(({ remote }) => remote.peer === peer.name))
      await continueLater(context, { kind: "pull", id: run.id });
  }
}

export async function pullRun(context: Context, id: string): Promise<void> {
  const stored = await readRun(context, id);
  const pull = stored && (await pullPeers(context, [stored.value])).get(id);
  if (pull) await advance(context, stored, (draft, moment) => applyPull(draft, pull, moment));
}
