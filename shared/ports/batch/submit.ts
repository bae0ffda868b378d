import type { SubmitJobRequest } from "@aws-sdk/client-batch";
import { httpStatusOf, isNamed, messageOf, Refusal } from "../../contract/errors.ts";
import { RUN_PARAMETER } from "../../contract/protocol.ts";
import type { JobRequest } from "../../rules/jobs/request.ts";
import { overridesOf } from "../../rules/spec/overrides.ts";
import type { Submitted } from "../executor.ts";
import type { Services } from "../services.ts";
import { ensureDefinition, forgetDefinition } from "./definition.ts";

/** Batch's own timeout is only a backstop, so it comes after the driver's. It cannot be under 60 s. */
const BACKSTOP_SECONDS = 60;

/** Builds the SubmitJob request, and registers its definition if Batch lacks it. */
export async function prepareSubmit(services: Services, job: JobRequest): Promise<() => Promise<Submitted>> {
  const { name, group, launch, placement } = job;
  const { settings } = services;
  const { spec } = launch.worker;
  const containerOverrides = overridesOf(settings, launch, placement.memory);
  const request: SubmitJobRequest = {
    jobName: name,
    jobQueue: placement.queue,
    jobDefinition: await ensureDefinition(services, job).catch((error: unknown) => {
      throw isRefusedByBatch(error) ? new Refusal(messageOf(error)) : error;
    }),
    parameters: { [RUN_PARAMETER]: launch.runId },
    ...(spec.nodes === undefined
      ? { containerOverrides }
      : { nodeOverrides: { nodePropertyOverrides: [{ targetNodes: "0:", containerOverrides }] } }),
    // On one machine the runner stops with the driver, so a backstop would only keep the timeout from being raised.
    timeout: settings.hostProcesses
      ? undefined
      : { attemptDurationSeconds: Math.ceil(spec.timeout) + BACKSTOP_SECONDS },
    // Retries are the run's own: a retry inside Batch would multiply them and hide a lost host.
    retryStrategy: { attempts: 1 },
    tags: {
      ...settings.jobTags,
      "slotwise:deployment": settings.deployment,
      "slotwise:group": group,
      "slotwise:run": launch.runId,
    },
    propagateTags: true,
  };
  return () => submit(services, request);
}

async function submit(services: Services, request: SubmitJobRequest): Promise<Submitted> {
  try {
    const { jobId } = await services.batch.submitJob(request);
    return jobId === undefined ? { unanswered: "Batch gave no id" } : { id: jobId };
  } catch (error) {
    if (isThrottled(error) || (isRefusedByBatch(error) && isStaleDefinition(services, request, error))) throw error;
    return isRefusedByBatch(error)
      ? { refusal: `Batch refused it: ${messageOf(error)}` }
      : { unanswered: messageOf(error) };
  }
}

function isThrottled(error: unknown): boolean {
  return httpStatusOf(error) === 429 || isNamed(error, "TooManyRequestsException", "ThrottlingException");
}

/** Batch answered, and the answer was no: there is no job, and asking again would not help. */
function isRefusedByBatch(error: unknown): boolean {
  return isNamed(error, "ClientException", "AccessDeniedException") && !isThrottled(error);
}

function isStaleDefinition(services: Services, request: SubmitJobRequest, error: unknown): boolean {
  const isMissing = /job ?definition.*(not found|does not exist|not in ACTIVE)/i.test(messageOf(error));
  return isMissing && forgetDefinition(services, request.jobDefinition ?? "");
}
