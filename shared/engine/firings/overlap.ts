import type { Overlap } from "../../contract/schema/schedule.ts";
import { isEnded, type Status } from "../../contract/schema/status.ts";
import { firingKey, overlapKey } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { SYSTEM } from "../../rules/people/principal.ts";
import { judge, NO_OVERLAP, nextInLine, type OverlapState, without } from "../../rules/schedules/overlap.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import { applyChange } from "../changes/apply.ts";
import type { Context } from "../context.ts";
import { statusOf } from "../runs/store.ts";
import { type Firing, firings, hasEnded, overlapStates, type Progress } from "./firing.ts";

/**
 * Takes a firing's overlap verdict by a conditional write on the overlap state. The progress is undefined if another worker has
 * moved the firing meanwhile. `next` is another firing that can move now.
 */
export async function takeTurn(
  context: Context,
  stored: Stored<Firing>,
  overlap: Overlap,
): Promise<{ progress?: Progress; next?: string }> {
  const firing = stored.value;
  let progress: Progress | undefined;
  const { after } = await overlapStates.update(context, overlapKey(firing.schedule), async (read = NO_OVERLAP) => {
    progress = undefined;
    // Read after the overlap state, so that a worker that stalled cannot let in a firing that is long over.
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
    const state =
      overlap === "allow" && firing.progress.stage === "new" ? read : await pruned(context, read, firing.id);
    const verdict = judge(state, firing.id, overlap);
    if (verdict.turn === "skip") {
      progress = { stage: "skipped", reason: verdict.reason(await nameOf(context, verdict.other)), revivable: true };
      return undefined;
    }
    progress = { stage: verdict.turn === "go" ? "admitted" : "buffered" };
    return hashOf(verdict.state) === hashOf(read) ? undefined : verdict.state;
  });
  if (!after) return { progress };
  await cancelReplaced(context, after.value);
  const next = nextInLine(after.value);
  return { progress, next: next === firing.id ? undefined : next };
}

/** A firing as its user knows it: by its run, or until it has one, by its time. */
async function nameOf(context: Context, id: string | undefined): Promise<string> {
  const firing = id === undefined ? undefined : (await firings.get(context, firingKey(id)))?.value;
  if (!firing) return "another firing";
  return "runId" in firing.progress
    ? `run ${firing.progress.runId}`
    : `the firing for ${formatTime(firing.scheduledTime)}`;
}

/** Without the active firings whose runs are over, and without a first waiter that has ended. */
async function pruned(context: Context, state: OverlapState, own: string): Promise<OverlapState> {
  const ids = [...state.active, ...state.waiting.slice(0, 1).map(({ id }) => id)].filter((id) => id !== own);
  const live = new Set<string>();
  for (const { value: other } of await firings.getMany(context, ids.map(firingKey))) {
    if (!hasEnded(other) || (await liveRunOf(context, other))) live.add(other.id);
  }
  const over = ids.filter((id) => !live.has(id));
  return without(state, over);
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
export async function cancelReplaced(context: Context, state: OverlapState): Promise<void> {
  const successor = state.waiting.findLast(({ overlap }) => overlap === "cancel-other");
  if (!successor) return;
  for (const { value: firing } of await firings.getMany(context, state.active.map(firingKey))) {
    const run = await liveRunOf(context, firing);
    if (!run || run.status === "stopping") continue;
    context.log.info(`firing ${successor.id} cancels run ${run.id}`, { firing: successor.id, runId: run.id });
    await cancelRunOf(context, firing, run.id);
  }
}

export async function cancelRunOf(context: Context, { schedule }: Firing, runId: string): Promise<void> {
  await applyChange(context, { ...SYSTEM, caller: `schedule ${schedule}` }, { ids: [runId] }, { kind: "cancel" });
}
