import { ArnFormat, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { jobNamePrefix } from "../shared/contract/protocol.ts";
import { hashOf } from "../shared/rules/hash.ts";

/**
 * Names chosen before the resources exist. The Lambdas and the state machine all refer to each other, which
 * CloudFormation's own references cannot express. Whatever outlives the stack gets a generated name instead, so that
 * it never stands in the way of the next deployment.
 */
export class Names {
  readonly deployment: string;
  /** Starts every name, those of jobs and job definitions too. */
  readonly prefix: string;
  private readonly stack: Stack;

  constructor(scope: Construct) {
    this.stack = Stack.of(scope);
    let outermost = this.stack;
    while (outermost.nestedStackParent) outermost = outermost.nestedStackParent;
    this.deployment = hashOf([outermost.stackName, scope.node.path], 8);
    this.prefix = jobNamePrefix(this.deployment);
  }

  get stateMachine(): string {
    return this.of("run");
  }

  get scheduleGroup(): string {
    return this.of("schedules");
  }

  get topic(): string {
    return this.of("notifications");
  }

  get deadLetters(): string {
    return this.of("dead-letters");
  }

  get stateMachineArn(): string {
    return this.arn("states", `stateMachine:${this.stateMachine}`);
  }

  get executionsArn(): string {
    return this.arn("states", `execution:${this.stateMachine}:*`);
  }

  of(part: string): string {
    return this.prefix + part;
  }

  functionArn(part: string): string {
    return this.arn("lambda", `function:${this.of(part)}`);
  }

  /** In the stack's account and Region. */
  arn(service: string, resource: string): string {
    return this.stack.formatArn({ service, resource, arnFormat: ArnFormat.NO_RESOURCE_NAME });
  }
}
