import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Duration, RemovalPolicy } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Architecture, Code, type FunctionOptions, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import type { Names } from "./names.ts";

/** The folders of `functions/` that hold the scheduler. */
export type FunctionName = "api" | "resolver" | "run-step" | "job-events" | "reports" | "reconciler" | "declarations";

/** What all of one deployment's Lambdas share. */
export interface FunctionDefaults {
  names: Names;
  environment: Record<string, string>;
  retention: RetentionDays;
}

/** A log group, and a role that may write to it and do nothing else yet. */
export function functionHome(scope: Construct, retention: RetentionDays): { logGroup: LogGroup; role: Role } {
  const logGroup = new LogGroup(scope, "Logs", { retention, removalPolicy: RemovalPolicy.DESTROY });
  const role = new Role(scope, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
  logGroup.grantWrite(role);
  return { logGroup, role };
}

/** One of Slotwise's Lambdas, from the bundle that the build made. */
export class Handler extends Construct {
  readonly function: LambdaFunction;
  readonly role: Role;

  constructor(
    scope: Construct,
    name: FunctionName | "hooks" | "outputs",
    defaults: FunctionDefaults,
    seconds: number,
    more?: FunctionOptions,
  ) {
    super(scope, name);
    const { logGroup, role } = functionHome(this, defaults.retention);
    this.role = role;
    this.function = new LambdaFunction(this, "Function", {
      functionName: defaults.names.of(name),
      description: `Slotwise ${name}`,
      code: Code.fromAsset(bundleFolder(name)),
      handler: "index.handler",
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: 1024,
      timeout: Duration.seconds(seconds),
      environment: defaults.environment,
      logGroup,
      role,
      ...more,
    });
    acknowledge(this.function, { L1: "Node 24 is the release that the bundles are built for and tested on." });
    acknowledge(role, {
      IAM5: "Executions, jobs, schedules and objects are named at run time, and Batch's read calls take no resource.",
    });
  }
}

function bundleFolder(name: string): string {
  try {
    return dirname(createRequire(import.meta.url).resolve(`#functions/${name}`));
  } catch (cause) {
    throw new Error(`The ${name} Lambda is not built. Run: npm run build`, { cause });
  }
}
