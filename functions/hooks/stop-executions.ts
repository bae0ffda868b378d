import {
  ListExecutionsCommand,
  ListTagsForResourceCommand,
  type SFNClient,
  StopExecutionCommand,
} from "@aws-sdk/client-sfn";
import pMap from "p-map";
import { isNamed } from "../../shared/contract/errors.ts";
import { STOP_ON_DELETE_TAG } from "../../shared/contract/hooks.ts";

/** A state machine is deleted only when its executions have ended, and one that waits for a token may take days. */
export async function stopExecutions(sfn: SFNClient, stateMachineArn: string, hasTime: () => boolean): Promise<void> {
  if (!(await isBeingRemoved(sfn, stateMachineArn))) return;
  const stop = async ({ executionArn }: { executionArn?: string }): Promise<void> => {
    if (hasTime()) await sfn.send(new StopExecutionCommand({ executionArn, cause: "Slotwise is being removed" }));
  };
  // Always the first page, until it is empty: a step that was under way may have started another run.
  while (hasTime()) {
    const running = new ListExecutionsCommand({ stateMachineArn, statusFilter: "RUNNING", maxResults: 1_000 });
    const { executions = [] } = await sfn.send(running);
    if (executions.length === 0) return;
    await pMap(executions, stop, { concurrency: 10 });
  }
  throw new Error("There was no time to stop every execution. Delete the stack again to go on.");
}

/** CloudFormation also deletes the hook when it rolls back the update that added it. By then the tag is gone too. */
async function isBeingRemoved(sfn: SFNClient, resourceArn: string): Promise<boolean> {
  try {
    const { tags = [] } = await sfn.send(new ListTagsForResourceCommand({ resourceArn }));
    return tags.some(({ key }) => key === STOP_ON_DELETE_TAG);
  } catch (error) {
    if (isNamed(error, "ResourceNotFound")) return false;
    throw error;
  }
}
