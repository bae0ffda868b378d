import { Duration } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import { LambdaInvoke } from "aws-cdk-lib/aws-stepfunctions-tasks";
import type { Construct } from "constructs";
import type { Next, StepEvent } from "../shared/contract/protocol.ts";

/** Above the longest time that the run-step Lambda may be given, so that Lambda's own timeout comes first. */
const STEP_TIMEOUT = Duration.seconds(330);

/** Every step can run twice, so Lambda's errors, throttling, timeouts and the handler's own errors are all retried. */
const RETRY_EVERYTHING: sfn.RetryProps = {
  errors: [sfn.Errors.ALL],
  interval: Duration.seconds(1),
  backoffRate: 2,
  maxDelay: Duration.seconds(60),
  maxAttempts: 10,
  jitterStrategy: sfn.JitterType.FULL,
};

/**
 * The states that drive one run. The data between them is always one `Directive`.
 * JSONPath only: local mode runs this same definition on an interpreter that has no JSONata.
 */
export function runWorkflow(scope: Construct, runStep: IFunction): sfn.IChainable {
  const execution = sfn.JsonPath.executionName;
  const directive = sfn.JsonPath.entirePayload;

  const step = (name: string, comment: string, event: { step: StepEvent["step"]; [field: string]: string }) =>
    new LambdaInvoke(scope, name, {
      comment,
      lambdaFunction: runStep,
      payload: sfn.TaskInput.fromObject({ ...event, execution }),
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
      taskTimeout: sfn.Timeout.duration(STEP_TIMEOUT),
    }).addRetry(RETRY_EVERYTHING);

  const admit = step("Admit", "Find or create the run", { step: "admit", input: sfn.JsonPath.entirePayload });
  const submit = step("Submit to Batch", "Start the attempt's jobs, once each", { step: "submit", directive });
  const settle = step("Settle", "A delay or a deadline has come", { step: "settle", directive });

  const wait = (name: string, comment: string, kind: StepEvent["step"]) =>
    new LambdaInvoke(scope, name, {
      comment,
      lambdaFunction: runStep,
      integrationPattern: sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
      payload: sfn.TaskInput.fromObject({
        step: kind,
        execution,
        directive,
        token: sfn.JsonPath.taskToken,
        enteredTime: sfn.JsonPath.stateEnteredTime,
        retryCount: sfn.JsonPath.numberAt("$$.State.RetryCount"),
      }),
      retryOnServiceExceptions: false,
      taskTimeout: sfn.Timeout.at("$.timeoutSeconds"),
    })
      // A wait's timeout is its alarm clock, not a fault.
      .addRetry({ errors: [sfn.Errors.TIMEOUT], maxAttempts: 0 })
      .addRetry(RETRY_EVERYTHING)
      .addCatch(settle, { errors: [sfn.Errors.TIMEOUT], resultPath: sfn.JsonPath.DISCARD });

  const waitForSlot = wait("Wait for slot", "Sleep until the run is given its slots", "wait-for-slot");
  const waitForJobs = wait("Wait for jobs", "Sleep until Batch reports a change", "wait-for-jobs");

  const targets: Record<Next, sfn.State> = {
    "wait-for-slot": waitForSlot,
    submit,
    "wait-for-jobs": waitForJobs,
    succeeded: new sfn.Succeed(scope, "Succeeded", { outputPath: "$.result" }),
    failed: new sfn.Fail(scope, "Failed", { errorPath: "$.error", causePath: "$.cause" }),
    done: new sfn.Succeed(scope, "Done", { comment: "This execution has nothing to drive", outputPath: "$.result" }),
  };
  const next = new sfn.Choice(scope, "Choose next");
  for (const [name, state] of Object.entries(targets)) next.when(sfn.Condition.stringEquals("$.next", name), state);

  submit.next(waitForJobs);
  for (const state of [admit, waitForSlot, waitForJobs, settle]) state.next(next);
  return admit;
}
