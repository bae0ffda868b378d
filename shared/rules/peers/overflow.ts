import { isStep, setsAround } from "../runs/id.ts";
import { type Run, specOf } from "../runs/run.ts";
import type { Inherited } from "../spec/launch.ts";
import { drop, type RemoteJob, specHashOf } from "./remote.ts";

export const DEFAULT_OVERFLOW_AFTER_SECONDS = 60;

/** Why a queued run cannot move to a peer, if it cannot. */
export function whyItStays(run: Run, inherited: Inherited, hostProcesses: boolean): string | undefined {
  const { parties, upload, cwd, caller, logDir, secrets = {}, env = {} } = run.given;
  if (run.hosted) return "it is a peer's run, and those do not move on";
  if (parties) return "it has parties";
  if ([run.id, ...setsAround(run.id)].some(isStep)) return "it shares its pipeline's output folder";
  if (run.archived > 0 || run.attempts.some(({ jobs }) => jobs.some(({ sent }) => sent > 0)))
    return "it has started here before, so its output folder is here";
  if (logDir !== undefined) return "it writes its logs to a folder of this scheduler";
  if (Object.keys(secrets).length > 0) return "its secrets are this scheduler's";
  const bySlot = Object.values(inherited.slots).flatMap(Object.keys);
  if (bySlot.some((name) => name !== "CUDA_VISIBLE_DEVICES")) return "its group's slots have variables of their own";
  if (!hostProcesses) return undefined;
  const isPinned =
    bySlot.length > 0 || (inherited.group.CUDA_VISIBLE_DEVICES ?? inherited.all.CUDA_VISIBLE_DEVICES) !== undefined;
  if (isPinned && specOf(run).gpus === 0)
    return "it gets its cards through CUDA_VISIBLE_DEVICES, and not with `--gpus`";
  if (typeof env.CUDA_VISIBLE_DEVICES === "string") return "it names cards of this machine";
  if (cwd?.startsWith("/") || (upload === undefined && (cwd ?? caller?.cwd) !== undefined))
    return "it runs in a folder of this machine; with `--upload` its code would travel";
  return undefined;
}

/** Sends a queued run to the peer that has reserved `job` for it. It takes a new ticket, for which it needs no slot. */
export function moveTo(run: Run, peer: string, job: RemoteJob): void {
  run.given = { ...run.given, at: peer };
  run.hasOverflowed = true;
  run.refusals = undefined;
  run.asked = (run.asked ?? 0) + 1;
  run.gathering = { of: specHashOf(run), jobs: [job], isReady: true };
  run.ticket++;
}

/** Gives back what was reserved for the run as it was `read`, unless another who asked for the same has moved it there. */
export function giveUp(run: Run, read: Run, job: RemoteJob): void {
  const taken = [...(run.gathering?.jobs ?? []), ...run.attempts.flatMap(({ jobs }) => jobs)];
  if (taken.some(({ name }) => name === job.name)) return;
  if (run.asked === read.asked) run.asked = (run.asked ?? 0) + 1;
  drop(run, [job]);
}
