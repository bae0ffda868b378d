import { messageOf } from "../../contract/errors.ts";
import { callPeer } from "../../ports/peers/call.ts";
import { ownId, type Peer, readPeers } from "../../ports/peers/directory.ts";
import { phaseOf } from "../../rules/hosting/view.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { Transition } from "../../rules/runs/transition.ts";
import type { Context } from "../context.ts";
import { passToReconciler } from "../continue-later.ts";
import { readRun } from "../runs/store.ts";

// A push only spares the initiator a wait for its next pull, so none is stored or sent again.

function hasNews({ before, after }: Transition): boolean {
  if (after.kind !== "run" || !after.hosted) return false;
  const phase = phaseOf(after);
  return ["reserved", "running", "ended"].includes(phase) && (before?.kind !== "run" || phaseOf(before) !== phase);
}

function initiatorOf({ hosted }: Pick<Run, "hosted">, peers: Peer[]): Peer | undefined {
  return hosted && peers.find(({ id }) => id === hosted.from);
}

/** Leaves the calls to an invocation of their own, so that nothing here waits for an initiator. */
export async function spreadNews(context: Context, written: Transition[]): Promise<void> {
  const changed = written.filter(hasNews);
  if (changed.length === 0) return;
  const peers = await readPeers(context).catch(() => []);
  for (const { after } of changed)
    if (initiatorOf(after, peers)) await passToReconciler(context, { kind: "news", id: after.id });
}

export async function pushNews(context: Context, id: string): Promise<void> {
  const run = (await readRun(context, id))?.value;
  const peer = run && initiatorOf(run, await readPeers(context));
  if (!peer || !run.hosted) return;
  const body = { from: await ownId(context), runs: [run.hosted.run] };
  await callPeer(context, peer, "tellNews", { body }).catch((error: unknown) =>
    context.log.info(`run ${id}: peer ${peer.name} was not told, and will ask: ${messageOf(error)}`, { runId: id }),
  );
}
