import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SFNClient } from "@aws-sdk/client-sfn";
import { timeouts } from "../aws-options.ts";
import { createHandler } from "./handler.ts";

// Stopping thousands of executions meets Step Functions' rate limit, which the adaptive mode keeps to.
const options = { maxAttempts: 10, retryMode: "adaptive", requestHandler: timeouts(10) };

export const handler = createHandler({ dynamo: new DynamoDBClient(options), sfn: new SFNClient(options) });
