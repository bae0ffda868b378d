import { isNamed } from "../../contract/errors.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { MINUTE } from "../../contract/units.ts";
import { drawNumber } from "../../ports/table.ts";
import { CONSOLE } from "../../rules/people/principal.ts";
import { cancel, MOST_FAILED_DRIVERS, stop } from "../../rules/runs/decide.ts";
import { jobsToSubmit, openAttempt, type Run } from "../../rules/runs/run.ts";
import { isMap } from "../../rules/spec/merge.ts";
import type { Context } from "../context.ts";
import { advance } from "../runs/commit.ts";
import { executionKey, readKey } from "../runs/idempotency.ts";
import { isSet, readEntry } from "../runs/store.ts";
import { cancelSet } from "../sets/cancel.ts";
import { expandOrContinueLater } from "../sets/expand.ts";
import { startDriver } from "./wake.ts";

/** Longer than the Submit state's retries take. */
const STUCK_AFTER = 20 * MINUTE;

export interface ExecutionEvent {
  name: string;
  status: string;
  input?: string | null;
}

/** Handles a "Step Functions Execution Status Change". These may be lost, so the reconciler also looks. */
export async function onExecutionEvent(context: Context, { name, status, input }: ExecutionEvent): Promise<void> {
  if (status === "RUNNING" || status === "SUCCEEDED") return;
  const parsed: unknown = JSON.parse(input || "null");
  const id =
    isMap(parsed) && typeof parsed.drive === "string" ? parsed.drive : (await readKey(context, executionKey(name)))?.id;
  const stored = id === undefined ? undefined : await readEntry(context, id);
  if (stored?.value.driver?.name !== name || isEnded(stored.value.status)) return;
  if (!isSet(stored)) return driverEnded(context, stored.value.id, name, status);
  const cancelled =
    status === "ABORTED" && (await cancelSet(context, stored, await drawNumber(context, "changes"), CONSOLE));
  if (cancelled) await expandOrContinueLater(context, cancelled);
}

/** A person who stops the driver cancels its run. A driver that failed is replaced, a few times. */
async function driverEnded(context: Context, id: string, name: string, status: string): Promise<void> {
  await advance(context, id, (run, { now }) => {
    if (run.driver?.name !== name || isEnded(run.status)) return;
    run.driver = undefined;
    if (status === "ABORTED") cancel(run, CONSOLE, "its execution was stopped", now);
    else if (++run.spent.failedDrivers >= MOST_FAILED_DRIVERS) {
      stop(run, "failed", `${MOST_FAILED_DRIVERS} of its executions failed, the last being ${name}`, now);
    }
  });
}

/** Makes sure that a live run's driver is really there. */
export async function checkDriver(context: Context, run: Run): Promise<void> {
  const { driver } = run;
  if (!driver || isEnded(run.status)) return;
  const now = context.clock.now();
  const status = await executionStatus(context, driver.name);
  if (status === undefined) {
    // After the clock was set back, the old execution's token would seem newer than the new one's.
    if ((driver.wait?.enteredAt ?? 0) <= now) return startDriver(context, run.id, driver.name);
    return driverEnded(context, run.id, driver.name, "FAILED");
  }
  const attempt = openAttempt(run);
  const isStuck =
    attempt && jobsToSubmit(attempt).some((job) => now - job.readyAt > STUCK_AFTER * (run.spent.failedDrivers + 1));
  if (status !== "RUNNING" || isStuck) await driverEnded(context, run.id, driver.name, status);
}

async function executionStatus({ sfn, settings }: Context, name: string): Promise<string | undefined> {
  const executionArn = `${settings.stateMachineArn.replace(":stateMachine:", ":execution:")}:${name}`;
  try {
    return (await sfn.describeExecution({ executionArn })).status;
  } catch (error) {
    if (isNamed(error, "ExecutionDoesNotExist")) return undefined;
    throw error;
  }
}
