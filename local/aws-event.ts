import { randomUUID } from "node:crypto";
import type { EventBridgeEvent } from "aws-lambda";
import type { Clock } from "../shared/ports/services.ts";

export type AwsEvent<Detail = unknown> = EventBridgeEvent<string, Detail>;

export const LOCAL_AWS = { partition: "aws", region: "local", account: "000000000000" } as const;

export function localArn(service: string, resource: string): string {
  return `arn:aws:${service}:${LOCAL_AWS.region}:${LOCAL_AWS.account}:${resource}`;
}

export function awsEvent<Detail>(clock: Clock, source: string, type: string, detail: Detail): AwsEvent<Detail> {
  const { region, account } = LOCAL_AWS;
  const time = new Date(clock.now()).toISOString();
  return { version: "0", id: randomUUID(), "detail-type": type, source, account, time, region, resources: [], detail };
}
