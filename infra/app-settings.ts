import * as z from "zod";
import { messageOf } from "../shared/contract/errors.ts";
import { matching } from "../shared/contract/schema/fields.ts";
import { checked, settingError } from "./config.ts";
import type { SlotwiseStackProps } from "./stack.ts";

/** The construct checks all the other keys. */
const appSchema = z.looseObject({
  stackName: matching(/^[A-Za-z][A-Za-z\d-]{0,127}$/, "a stack name of letters, digits and '-'").default("Slotwise"),
});

interface Sources {
  /** `slotwise` in CDK's context: a map from `cdk.json`, or JSON text from `-c`. */
  context: unknown;
  /** `slotwise` at the top of `cdk.json`, where CDK itself would ignore it. */
  topLevel: unknown;
  account?: string;
  region?: string;
}

/** The stack that `npx cdk deploy` makes. */
export function stackProps({ context, topLevel, account, region }: Sources): SlotwiseStackProps {
  const { stackName, ...slotwise } = checked(appSchema, { ...asMap(topLevel), ...asMap(context) });
  // With an account in its environment, CDK calls AWS to list zones. Only a VPC look-up needs that.
  const looksUp = "vpcId" in slotwise && !("subnetIds" in slotwise);
  return { stackName, slotwise, env: { region, account: looksUp ? account : undefined } };
}

function asMap(value: unknown = {}): object {
  let parsed = value;
  try {
    if (typeof value === "string") parsed = JSON.parse(value);
  } catch (error) {
    throw settingError(`slotwise is not JSON: ${messageOf(error)}`);
  }
  return checked(z.record(z.string(), z.unknown()), parsed);
}
