import { quote } from "../../shared/contract/errors.ts";
import { HOST_VARIABLES } from "../../shared/contract/protocol.ts";
import { type Container, variableOf } from "./job.ts";
import { refusal } from "./requests.ts";

/** The seconds between SIGTERM and SIGKILL, if the container names them. */
export function graceOf(container: Container | undefined): number | undefined {
  const value = variableOf(container, HOST_VARIABLES.grace)?.trim();
  const seconds = value ? Number(value) : Number.NaN;
  return Number.isFinite(seconds) && seconds >= 0 ? seconds : undefined;
}

export function checkGrace(container: Container): void {
  const value = variableOf(container, HOST_VARIABLES.grace);
  if (value === undefined || graceOf(container) !== undefined) return;
  throw refusal(`${HOST_VARIABLES.grace}=${quote(value)}: expected a number of seconds, 0 or more`);
}
