import { SECOND } from "../../contract/units.ts";
import { firingKey } from "../../ports/keys.ts";
import type { Stored } from "../../ports/table.ts";
import type { Context } from "../context.ts";
import { passToResolver } from "../continue-later.ts";
import { unmark } from "../markers.ts";
import { closeFiring } from "./close.ts";
import { noteCall } from "./depth.ts";
import { type Firing, firings, hasEnded, type Progress } from "./firing.ts";
import { cancelRunOf } from "./overlap.ts";
import { nextStep } from "./steps.ts";
import { callResolver } from "./user-resolver.ts";

export interface Advance {
  /** Whether this Lambda may wait for a user's resolver. If not, the resolver Lambda is asked to. */
  patient?: boolean;
  /** The execution that is to drive the run. */
  driver?: string;
}

/** A patient Lambda that is older than this has too little time left to wait for another resolver. */
const PATIENCE = 10 * SECOND;

/** Carries a firing as far as it can go, and then the firings that were waiting for it. */
export async function advanceFiring(context: Context, stored: Stored<Firing>, how: Advance = {}): Promise<Firing> {
  const began = context.clock.now();
  const first = await advanceOne(context, stored, how);
  let { next } = first;
  while (next !== undefined) {
    if (!how.patient || how.driver || context.clock.now() - began > PATIENCE) {
      await passToResolver(context, next);
      break;
    }
    const waiter = await firings.get(context, firingKey(next));
    next = waiter && (await advanceOne(context, waiter, how)).next;
  }
  return first.firing;
}

async function advanceOne(
  context: Context,
  read: Stored<Firing>,
  how: Advance,
): Promise<{ firing: Firing; next?: string }> {
  let stored = read;
  let next: string | undefined;
  while (!hasEnded(stored.value)) {
    const firing = stored.value;
    const step = await nextStep(context, stored, how.driver);
    next = step.next ?? next;
    if (step.progress?.stage === firing.progress.stage) return { firing, next };
    if (step.progress?.stage === "resolving" && !how.patient) {
      await passToResolver(context, firing.id);
      return { firing, next };
    }
    if (!step.progress && firing.progress.stage === "resolving") return { firing, next };

    let written = step.progress && (await record(context, stored, step.progress));
    if (written?.value.progress.stage === "resolving") {
      const { resolver, deadline } = written.value.progress;
      const endNote = await noteCall(context, resolver, firing, deadline);
      const outcome = await callResolver(context, resolver, firing);
      written = await record(context, written, outcome);
      await endNote();
      if (outcome.stage === "admitted") return { firing, next };
    }
    const latest = written ?? (await firings.get(context, stored.key));
    // A worker that stalled may find it over and expired.
    if (!latest) return { firing, next };
    // Another worker found the spec refused by then, just before this one made the run.
    if (step.progress?.stage === "started" && latest.value.progress.stage === "failed")
      await cancelRunOf(context, firing, step.progress.runId);
    stored = latest;
  }
  if (!stored.value.closed) next = await closeFiring(context, stored);
  await unmark(context, { kind: "firing", id: stored.value.id }, stored.value.generation);
  return { firing: stored.value, next };
}

async function record(
  context: Context,
  stored: Stored<Firing>,
  progress: Progress,
): Promise<Stored<Firing> | undefined> {
  const { id, schedule } = stored.value;
  const written = await firings.write(context, stored.key, { ...stored.value, progress }, stored);
  const news = written && describe(progress);
  if (news)
    context.log[progress.stage === "failed" ? "warn" : "info"](`firing ${id} ${news}`, { firing: id, schedule });
  return written;
}

function describe(progress: Progress): string | undefined {
  switch (progress.stage) {
    case "buffered":
      return "waits for the one before it to end";
    case "resolving":
      return `asks the resolver ${progress.resolver} for a task`;
    case "resolved":
      return `resolved to task ${progress.taskId}`;
    case "started":
      return `started run ${progress.runId}`;
    case "skipped":
      return `was skipped: ${progress.reason}`;
    case "failed":
      return `failed: ${progress.reason}`;
    default:
      return undefined;
  }
}

/** Waits, for a while, until a firing is no longer in the hands of another worker. */
export async function awaitFiring(context: Context, firing: Firing, milliseconds: number): Promise<Firing> {
  const deadline = context.clock.now() + milliseconds;
  let latest = firing;
  for (let pause = 10; context.clock.now() < deadline; pause = Math.min(pause * 1.5, 500)) {
    if (hasEnded(latest) || latest.progress.stage === "buffered") break;
    await context.clock.sleep(pause);
    const stored = await firings.get(context, firingKey(firing.id));
    if (!stored) break;
    latest = stored.value;
  }
  return latest;
}
