import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { App, Duration, Stack } from "aws-cdk-lib";
import { Runtime } from "aws-cdk-lib/aws-lambda";
import { NodejsFunction, OutputFormat } from "aws-cdk-lib/aws-lambda-nodejs";
import { Slotwise } from "slotwise/cdk";
import { parse } from "yaml";

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

const stack = new Stack(new App(), "Nightly");

const newestProd = new NodejsFunction(stack, "NewestProd", {
  entry: beside("resolvers.mjs"),
  handler: "newestProd",
  runtime: Runtime.NODEJS_24_X,
  timeout: Duration.minutes(1),
  bundling: { format: OutputFormat.ESM },
});

// The construct takes the same maps as `slotwise apply`, and lets the resolver call the API.
new Slotwise(stack, "Slotwise", {
  ...parse(readFileSync(beside("slotwise.yaml"), "utf8")),
  resolvers: { newestProd },
});
