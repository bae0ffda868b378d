import { startChange } from "../changes/start.ts";
import type { Context } from "../context.ts";
import { hashOf } from "../hash.ts";
import { statusOf } from "../runs/store.ts";
import type { Overlap } from "../schema/schedule.ts";
import { isEnded, type Status } from "../schema/status.ts";
import type { Stored } from "../store/table.ts";
import { type Firing, firingKey, firings, hasEnded, type Progress } from "./firing.ts";
import { type Gate, gateKey, gates, judge, nextInLine, OPEN_GATE, without } from "./gate.ts";

/**
 * Takes a firing's overlap verdict by a conditional write on the gate. The progress is undefined if another worker has
 * moved the firing meanwhile. `next` is another firing that can move now.
 */
export async function takeTurn(
  context: Context,
  stored: Stored<Firing>,
  overlap: Overlap,
): Promise<{ progress?: Progress; next?: string }> {
  const firing = stored.value;
  let progress: Progress | undefined;
  const { after } = await gates.update(context, gateKey(firing.schedule), async (read = OPEN_GATE) => {
    progress = undefined;
    // Read after the gate, so that a worker that stalled cannot let in a firing that is long over.
    if ((await firings.get(context, stored.key))?.revision !== stored.revision) return undefined;
    if (read.forgotten && firing.progress.stage === "new") {
      const { from, to } = read.forgotten;
      if (firing.scheduledTime >= from && firing.scheduledTime <= to) {
        progress = {
          stage: "skipped",
          reason: "firings of that time are past retention, so it may have fired already",
        };
        return undefined;
      }
    }
    const gate = overlap === "allow" && firing.progress.stage === "new" ? read : await pruned(context, read, firing.id);
    const verdict = judge(gate, firing.id, overlap);
    if (verdict.turn === "skip") {
      progress = { stage: "skipped", reason: verdict.reason, revivable: true };
      return undefined;
    }
    progress = { stage: verdict.turn === "go" ? "admitted" : "buffered" };
    return hashOf(verdict.gate) === hashOf(read) ? undefined : verdict.gate;
  });
  if (!after) return { progress };
  await cancelReplaced(context, after.value);
  const next = nextInLine(after.value);
  return { progress, next: next === firing.id ? undefined : next };
}

/** Without the active firings whose runs are over, and without a first waiter that has ended. */
async function pruned(context: Context, gate: Gate, own: string): Promise<Gate> {
  const ids = [...gate.active, ...gate.waiting.slice(0, 1).map(({ id }) => id)].filter((id) => id !== own);
  const live = new Set<string>();
  for (const { value: other } of await firings.getMany(context, ids.map(firingKey))) {
    if (!hasEnded(other) || (await liveRunOf(context, other))) live.add(other.id);
  }
  const over = ids.filter((id) => !live.has(id));
  return without(gate, over);
}

async function liveRunOf(context: Context, { progress }: Firing): Promise<{ id: string; status: Status } | undefined> {
  if (progress.stage !== "started") return undefined;
  const status = await statusOf(context, progress.runId);
  return status && !isEnded(status) ? { id: progress.runId, status } : undefined;
}

/**
 * Cancels the runs that a `cancel-other` firing waits for. It is called after a firing joins the line and after one
 * starts its run, so whichever comes second sees the other.
 */
export async function cancelReplaced(context: Context, gate: Gate): Promise<void> {
  const successor = gate.waiting.findLast(({ overlap }) => overlap === "cancel-other");
  if (!successor) return;
  for (const { value: firing } of await firings.getMany(context, gate.active.map(firingKey))) {
    const run = await liveRunOf(context, firing);
    if (!run || run.status === "stopping") continue;
    context.log.info(`firing ${successor.id} cancels run ${run.id}`, { firing: successor.id, runId: run.id });
    await startChange(context, { action: "cancel", ids: [run.id] });
  }
}
