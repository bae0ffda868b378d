import { isFailure } from "../../../shared/contract/schema/status.ts";
import { rootOf, setsAround } from "../../../shared/rules/runs/id.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { isBefore, type RunRequest } from "../asked.ts";
import { isWithin } from "../records.ts";
import type { Check, Scene } from "./check.ts";

function isCancelled({ status, afterStop }: Run): boolean {
  return status === "cancelled" || (typeof afterStop === "object" && afterStop.status === "cancelled");
}

/** A run is cancelled only for a reason of its own, and one whose cancel is done does not start. */
export function cancels({ world, records, asked }: Scene, isAskedByPeer = (_: Run): boolean => false): Check {
  const revivedAt = new Map<string, number>();
  const haveFailed = new Set<string>();

  /** A cancel that was done before the run's latest rerun was sent has no more say. */
  const wasAsked = (run: Run): boolean => {
    const rerun = run.rerun && asked.ofRuns.find(({ number }) => number === run.rerun?.number);
    return asked.forRun(run.id, "cancel").some((cancel) => !rerun || !isBefore(cancel, rerun));
  };
  const wasStopped = (before: Run | undefined, { id }: Run): boolean =>
    [before, ...setsAround(id).map((set) => records.entries.get(set))].some((entry) =>
      asked.stoppedExecutions.has(entry?.driver?.name ?? ""),
    );
  const failsFast = ({ id, endedBy }: Run): boolean => {
    const pipeline = records.entries.get(rootOf(id));
    const canBlock = pipeline?.kind === "pipeline" && pipeline.failFast;
    return endedBy === "fail-fast" && canBlock && haveFailed.has(pipeline.id);
  };
  const isReplaced = ({ origin }: Run): boolean =>
    origin !== undefined &&
    asked.definitionsOf(origin.schedule).some(({ definition }) => definition.overlap === "cancel-other") &&
    [...records.firings.values()].some(({ id, schedule }) => schedule === origin.schedule && id !== origin.firing);
  const isOfFailedFiring = ({ origin }: Run): boolean =>
    [...records.firings.values()].some(({ id, progress }) => id === origin?.firing && progress.stage === "failed");

  const isUndone = ({ id }: Run, cancel: RunRequest): boolean =>
    (revivedAt.get(id) ?? 0) >= cancel.sentAt || asked.forRun(id, "rerun").some((rerun) => !isBefore(rerun, cancel));

  return {
    runWritten(before, run) {
      if (before && run.generation > before.generation) revivedAt.set(run.id, world.clock.now());
      const isNews = isCancelled(run) && !(before && isCancelled(before) && before.generation === run.generation);
      if (isNews && !isAskedByPeer(run)) {
        world.count("cancels traced");
        const hasReason =
          wasAsked(run) ||
          wasStopped(before, run) ||
          failsFast(run) ||
          isReplaced(run) ||
          isOfFailedFiring(run) ||
          records.strays.has(run.id);
        if (!hasReason) world.fail(`cancel: run ${run.id} was cancelled unasked`);
      }
      if (isFailure(run.status) && run.endedBy !== "fail-fast") haveFailed.add(rootOf(run.id));
    },
    granted(run) {
      for (const cancel of asked.ofRuns.filter(({ action, isDone }) => action === "cancel" && isDone)) {
        const named = cancel.ids?.find((id) => isWithin(run.id, id));
        if (named && !isUndone(run, cancel)) world.fail(`cancel: run ${run.id} started after ${named} was cancelled`);
      }
    },
  };
}
