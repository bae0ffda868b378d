import { readFileSync } from "node:fs";
import { App } from "aws-cdk-lib";
import { messageOf } from "../shared/contract/errors.ts";
import { stackProps } from "./app-settings.ts";
import { SlotwiseStack } from "./stack.ts";

try {
  const app = new App();
  const props = stackProps({
    context: app.node.tryGetContext("slotwise"),
    topLevel: JSON.parse(readFileSync("cdk.json", "utf8").trim()).slotwise,
    account: process.env.CDK_DEFAULT_ACCOUNT,
    region: process.env.CDK_DEFAULT_REGION,
  });
  new SlotwiseStack(app, "Slotwise", props);
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exit(2);
}
