import { constants } from "node:os";
import type { JobDetail } from "@aws-sdk/client-batch";
import { quote } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { UPLOAD_EXIT_CODE } from "../spec/bootstrap.ts";
import { FOLDER_EXIT_CODE } from "../spec/command-line.ts";
import type { Outcome } from "./job.ts";

const MOST_REASON_CHARACTERS = 400;

/** Reads Batch's record of an ended job. The order matters: a timeout and a lost host can both show exit code 137. */
export function readOutcome(detail: JobDetail, spec: Spec): Outcome {
  const container = { ...detail.attempts?.at(-1)?.container, ...detail.container };
  const exitCode = container.exitCode ?? undefined;
  const statusReason = (detail.statusReason ?? "").slice(0, MOST_REASON_CHARACTERS);
  const containerReason = (container.reason ?? "").slice(0, MOST_REASON_CHARACTERS);
  const failed = (reason: string, cause?: Outcome["cause"]): Outcome => ({ status: "failed", cause, reason, exitCode });

  if (statusReason.startsWith("Host EC2")) return failed(`its host was lost: ${statusReason}`, "lost-host");
  if (statusReason.startsWith("Job attempt duration exceeded")) {
    return { status: "timed-out", reason: "it ran past its timeout", exitCode };
  }
  if (statusReason.includes("JobStateTimeLimit")) return failed(`Batch cannot place it: ${statusReason}`, "refused");
  if (detail.status === "FAILED" && (detail.isTerminated || detail.isCancelled)) {
    return { status: "cancelled", reason: `its job was terminated: ${statusReason}`, exitCode };
  }
  if (containerReason.includes("OutOfMemoryError")) return failed("it ran out of memory", "out-of-memory");
  if (detail.status === "SUCCEEDED") {
    // The record of a whole multi-node job has no container. Its main node's has, and that one counts.
    if (exitCode === 0 || detail.nodeProperties) return { status: "succeeded", exitCode: 0 };
    if (exitCode === undefined) return failed("its host was lost: the job left no exit code", "lost-host");
  }
  if (exitCode === undefined || exitCode === 0)
    return failed(containerReason || statusReason || "it left no exit code");
  if (exitCode === spec.skipExitCode) return { status: "skipped", reason: `exit code ${exitCode}`, exitCode };
  const meaning = containerReason || meaningOf(exitCode, spec);
  return failed(`exit code ${exitCode}${meaning ? `: ${meaning}` : ""}`);
}

function meaningOf(exitCode: number, spec: Spec): string | undefined {
  const program = spec.command
    ? `${quote(spec.command[0])} (or a command that it runs)`
    : "a command in the shell line";
  const folder = spec.cwd ?? spec.caller?.cwd;
  if (exitCode === 127) return `${program} was not found`;
  if (exitCode === 126) return `${program} is not executable`;
  if (exitCode === UPLOAD_EXIT_CODE && spec.upload) return "perhaps its upload could not be unpacked";
  if (exitCode === FOLDER_EXIT_CODE && folder) return `perhaps the folder ${quote(folder)} does not exist`;
  const signal = Object.entries(constants.signals).find(([, number]) => number === exitCode - 128)?.[0];
  return signal && `ended by ${signal}`;
}
