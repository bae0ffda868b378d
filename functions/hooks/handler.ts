import { type DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import type { SFNClient } from "@aws-sdk/client-sfn";
import type { CloudFormationCustomResourceEvent, Context } from "aws-lambda";
import { messageOf } from "../../shared/contract/errors.ts";
import type { HookProperties } from "../../shared/contract/hooks.ts";
import { SECOND } from "../../shared/contract/units.ts";
import { hashOf } from "../../shared/rules/hash.ts";
import { settingsItem } from "../stored-settings.ts";
import { stopExecutions } from "./stop-executions.ts";

type Event = CloudFormationCustomResourceEvent<HookProperties>;

interface Clients {
  dynamo: DynamoDBClient;
  sfn: SFNClient;
}

/** Kept back from the Lambda's time, because CloudFormation waits long for a hook that does not answer. */
const TIME_TO_ANSWER = 60 * SECOND;

/** The stack's custom resources. They run before the other Lambdas exist and after they are gone, so need no settings. */
export function createHandler(clients: Clients) {
  return async (event: Event, context: Pick<Context, "getRemainingTimeInMillis">): Promise<void> => {
    const { StackId, RequestId, LogicalResourceId } = event;
    const knownId = "PhysicalResourceId" in event ? event.PhysicalResourceId : LogicalResourceId;
    const outcome = await act(clients, event, () => context.getRemainingTimeInMillis() > TIME_TO_ANSWER).then(
      (id) => ({ Status: "SUCCESS", PhysicalResourceId: id ?? knownId }),
      (error: unknown) => ({ Status: "FAILED", PhysicalResourceId: knownId, Reason: messageOf(error).slice(0, 1_000) }),
    );
    // Bytes, because text would get a content type that the URL was not signed for.
    const body = Buffer.from(JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId }));
    const response = await fetch(event.ResponseURL, { method: "PUT", body });
    // Lambda then runs the hook again, which is safe.
    if (!response.ok) throw new Error(`CloudFormation did not take the answer: HTTP ${response.status}`);
  };
}

/** Gives the resource's physical id, if it has a new one. */
async function act({ dynamo, sfn }: Clients, event: Event, hasTime: () => boolean): Promise<string | undefined> {
  const properties = event.ResourceProperties;
  if ("StateMachineArn" in properties) {
    if (event.RequestType === "Delete") await stopExecutions(sfn, properties.StateMachineArn, hasTime);
    return undefined;
  }
  // Old settings stay: they are small, and a rollback may need them again.
  if (event.RequestType === "Delete") return undefined;
  const version = hashOf(properties.Settings, 32);
  await dynamo.send(
    new PutItemCommand({ TableName: properties.Table, Item: settingsItem(version, properties.Settings) }),
  );
  return version;
}
