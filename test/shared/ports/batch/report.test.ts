import { expect, it } from "vitest";
import { reportOf } from "../../../../shared/ports/batch/report.ts";
import { outcomeFor } from "../../../../shared/rules/jobs/outcome.ts";

const EXITED = { status: "FAILED", startedAt: 1, statusReason: "Essential container in task exited" };
const NO_MEMORY = "OutOfMemoryError: Container killed due to memory usage";
const NOT_INSPECTED = "CannotInspectContainerError: Could not transition to inspecting; timed out after waiting 30s";

const unstarted = (reason) => ({ status: "FAILED", statusReason: "Task failed to start", container: { reason } });
const read = (detail) => {
  const { status, cause, neverStarted } = outcomeFor(reportOf(detail).ending, {});
  return [status, cause, neverStarted && "never started"].filter(Boolean).join(", ");
};

it.each([
  [{ ...EXITED, status: "SUCCEEDED", container: { exitCode: 0, reason: NO_MEMORY } }, "succeeded"],
  [{ ...EXITED, container: { exitCode: 0, reason: NO_MEMORY } }, "succeeded"],
  [{ ...EXITED, container: { exitCode: 0, reason: NOT_INSPECTED } }, "succeeded"],
  [{ ...EXITED, container: { exitCode: 1, reason: NO_MEMORY } }, "failed, out-of-memory"],
  // It saved a checkpoint on SIGTERM, and is not finished.
  [{ ...EXITED, statusReason: "Host EC2 (instance i-1) terminated.", container: { exitCode: 0 } }, "failed, lost-host"],
  [{ ...EXITED, isTerminated: true, container: { exitCode: 0 } }, "cancelled"],
  [
    { ...EXITED, statusReason: "Host EC2 (instance i-1) terminated.", container: { exitCode: 137 } },
    "failed, lost-host",
  ],
  [{ ...EXITED, status: "SUCCEEDED" }, "failed, lost-host"],
  [{ ...EXITED, statusReason: "Job attempt duration exceeded timeout", container: { exitCode: 137 } }, "timed-out"],
  [
    {
      status: "FAILED",
      isCancelled: true,
      statusReason: "Canceled by JobStateTimeLimit action due to reason: MISCONFIGURATION",
    },
    "failed, refused",
  ],
])("reads Batch's record %j as %s", (detail, expected) => {
  expect(read(detail)).toBe(expected);
});

it.each([
  "CannotPullContainerError: context canceled",
  "CannotPullContainerError: Error response from daemon: toomanyrequests: Rate exceeded",
  "DockerTimeoutError: Could not transition to created; timed out after waiting 4m0s",
  "CgroupError: Agent could not create task's platform resources",
  NOT_INSPECTED,
  "AGENT",
])("blames the host for %s, unless the job may have run", (reason) => {
  expect(read(unstarted(reason))).toBe("failed, lost-host, never started");
  expect(read({ ...unstarted(reason), startedAt: 1 })).toBe("failed");
  expect(read({ ...EXITED, startedAt: undefined, container: { reason } })).toBe("failed");
});

it.each([
  "CannotPullContainerError: Error response from daemon: manifest for lab/train:v9 not found: manifest unknown",
  "CannotPullContainerError: Error response from daemon: pull access denied for lab/train",
  "CannotPullContainerError: no such image",
  "ResourceInitializationError: unable to pull secrets or registry auth: ResourceNotFoundException",
  'CannotStartContainerError: exec: "pyton": executable file not found in $PATH',
])("takes %s as final", (reason) => {
  expect(read(unstarted(reason))).toBe("failed");
});
