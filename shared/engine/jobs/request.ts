import type { SubmitJobRequest } from "@aws-sdk/client-batch";
import { Refusal } from "../../contract/errors.ts";
import { RUN_PARAMETER } from "../../contract/protocol.ts";
import type { Job } from "../../rules/jobs/job.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import { workersOf } from "../../rules/spec/effective.ts";
import { type Launch, overridesOf } from "../../rules/spec/launch.ts";
import { place } from "../../rules/spec/placement.ts";
import type { Context } from "../context.ts";
import { ensureDefinition } from "./definition.ts";

/** Batch's own timeout is only a backstop, so it comes after the driver's. It cannot be under 60 s. */
const BACKSTOP_SECONDS = 60;

export interface Prepared {
  request: SubmitJobRequest;
  spot: boolean;
}

export function launchOf(
  run: Run,
  attempt: Pick<Attempt, "number" | "inherited">,
  job: Pick<Job, "party" | "rank" | "slots">,
): Launch {
  const worker = workersOf(run.given, run.defaults).find(({ party, rank }) => party === job.party && rank === job.rank);
  if (!worker) throw new Refusal(`the run has no party ${job.party}`);
  return {
    runId: run.id,
    attempt: attempt.number,
    worker,
    slots: job.slots,
    inherited: attempt.inherited ?? { all: {}, group: {}, slots: {} },
    taskId: run.taskId,
    scheduledTime: run.origin?.scheduledTime,
    index: run.index,
    seed: run.seed,
  };
}

/** Builds the SubmitJob request for one job, and registers its definition if Batch lacks it. */
export async function prepareJob(context: Context, run: Run, attempt: Attempt, job: Job): Promise<Prepared> {
  const { settings } = context;
  const launch = launchOf(run, attempt, job);
  const given = launch.worker.spec;
  const spec = { ...given, memory: given.retryMemory?.[run.spent.memorySteps - 1] ?? given.memory };
  const onSpot = spec.spot === true && run.spent.interruptions < (spec.spotAttempts ?? 0);
  const placement = place(settings.classes, spec, onSpot);
  const containerOverrides = overridesOf(settings, launch, placement.memory);
  const request: SubmitJobRequest = {
    jobName: job.name,
    jobQueue: placement.queue,
    jobDefinition: await ensureDefinition(context, spec, placement),
    parameters: { [RUN_PARAMETER]: run.id },
    ...(spec.nodes === undefined
      ? { containerOverrides }
      : { nodeOverrides: { nodePropertyOverrides: [{ targetNodes: "0:", containerOverrides }] } }),
    timeout: { attemptDurationSeconds: Math.ceil(spec.timeout) + BACKSTOP_SECONDS },
    // Retries are the run's own: a retry inside Batch would multiply them and hide a lost host.
    retryStrategy: { attempts: 1 },
    tags: { "slotwise:deployment": settings.deployment, "slotwise:group": attempt.group, "slotwise:run": run.id },
    propagateTags: true,
  };
  return { request, spot: placement.spot };
}
