import { Duration } from "aws-cdk-lib";
import { EventField, Match, Rule, RuleTargetInput, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { FilterPattern, type ILogGroup, SubscriptionFilter } from "aws-cdk-lib/aws-logs";
import { LambdaDestination } from "aws-cdk-lib/aws-logs-destinations";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { REPORT_FILTER, type ReconcilerEvent } from "../shared/contract/protocol.ts";
import type { DeclarationsInput } from "../shared/contract/schema/apply.ts";
import type { Names } from "./names.ts";

/** None of these needs a dead-letter queue: the next tick makes up for whatever is lost. */
export function addOwnRules(scope: Construct, names: Names, jobEvents: IFunction, reconciler: IFunction): void {
  new Rule(scope, "JobChanged", {
    description: "A job of this Slotwise deployment changed state",
    eventPattern: {
      source: ["aws.batch"],
      detailType: ["Batch Job State Change"],
      detail: { jobName: Match.prefix(names.prefix) },
    },
    targets: [new LambdaTarget(jobEvents)],
  });
  new Rule(scope, "DriverEnded", {
    description: "An execution of this Slotwise deployment was stopped, failed or timed out",
    eventPattern: {
      source: ["aws.states"],
      detailType: ["Step Functions Execution Status Change"],
      detail: { stateMachineArn: [names.stateMachineArn], status: ["ABORTED", "FAILED", "TIMED_OUT"] },
    },
    targets: [new LambdaTarget(jobEvents)],
  });
  const tick: ReconcilerEvent = {};
  new Rule(scope, "Tick", {
    description: "Runs Slotwise's reconciler",
    schedule: Schedule.rate(Duration.minutes(1)),
    targets: [new LambdaTarget(reconciler, { event: RuleTargetInput.fromObject(tick), retryAttempts: 0 })],
  });
}

/** It has a Lambda of its own, so that a flood of reports delays no job's end. What is lost is read at that end. */
export function subscribeToReports(scope: Construct, logGroup: ILogGroup, reports: IFunction): void {
  const filterPattern = FilterPattern.literal(REPORT_FILTER);
  new SubscriptionFilter(scope, "Reports", { logGroup, filterPattern, destination: new LambdaDestination(reports) });
}

/** For each declared schedule with an `on.pattern`, a rule that fires it for matching events on the default bus. */
export function addTriggerRules(
  scope: Construct,
  { schedules }: DeclarationsInput,
  resolver: IFunction,
  deadLetterQueue: IQueue,
): void {
  for (const [schedule, { on }] of Object.entries(schedules ?? {})) {
    if (typeof on !== "object" || !on.pattern) continue;
    const event = RuleTargetInput.fromObject({ schedule, event: EventField.fromPath("$") });
    new Rule(scope, `Trigger-${schedule}`, {
      description: `Fires the Slotwise schedule ${schedule}`,
      eventPattern: on.pattern,
      targets: [new LambdaTarget(resolver, { event, deadLetterQueue })],
    });
  }
}
