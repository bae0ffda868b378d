import { isNamed } from "../../contract/errors.ts";
import type { AlarmInput, Directive, DriverInput } from "../../contract/protocol.ts";
import { isEnded } from "../../contract/schema/status.ts";
import type { Ports } from "../../ports/ports.ts";
import { directiveFor, isWakeDue, superseded } from "../../rules/runs/directive.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Transition } from "../../rules/runs/transition.ts";

/** Starts the driver that a write has named, or sends its token if the write ended its wait. */
export async function wake(ports: Ports, { before, after }: Transition): Promise<void> {
  const { driver } = after;
  const earlier = before?.driver;
  if (!driver) return;

  const { wait } = driver;
  if (!wait) {
    const isOurs = after.kind === "run" && after.drivers > 0;
    if (isOurs && earlier?.name !== driver.name && !isEnded(after.status))
      await startDriver(ports, after.id, driver.name);
    return;
  }
  const wasSent = before && earlier?.wait?.token === wait.token && isWakeDue(before, wait);
  // At the end the token goes in any case, because no later visit to the run would make up for a lost one.
  if (isWakeDue(after, wait) && (!wasSent || isEnded(after.status))) {
    await sendToken(ports, wait.token, directiveFor(after, ports.clock.now()));
  }
}

/** Sends a driver on before the write that forgets its token, since afterwards a crash would leave it waiting. */
export async function dismissDriver(ports: Ports, entry: Entry): Promise<void> {
  const token = entry.driver?.wait?.token;
  const directive = isEnded(entry.status) ? directiveFor(entry, ports.clock.now()) : superseded(entry.id);
  if (token !== undefined) await sendToken(ports, token, directive);
}

export function startDriver(ports: Ports, runId: string, name: string): Promise<void> {
  return startExecution(ports, name, { drive: runId });
}

/** Does nothing if an execution of that name has been started before. */
export async function startExecution(ports: Ports, name: string, input: DriverInput | AlarmInput): Promise<void> {
  try {
    const { stateMachineArn } = ports.settings;
    await ports.sfn.startExecution({ stateMachineArn, name, input: JSON.stringify(input) });
  } catch (error) {
    if (!isNamed(error, "ExecutionAlreadyExists")) throw error;
  }
}

export async function sendToken(ports: Ports, taskToken: string, directive: Directive): Promise<void> {
  try {
    await ports.sfn.sendTaskSuccess({ taskToken, output: JSON.stringify(directive) });
  } catch (error) {
    // The wait is over already: it was sent before, it timed out, or its execution is gone.
    if (!isNamed(error, "TaskTimedOut", "TaskDoesNotExist", "InvalidToken")) throw error;
  }
}
