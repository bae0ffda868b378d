import { App, Stack } from "aws-cdk-lib";
import { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { type CfnStateMachine, DefinitionBody, StateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { runWorkflow } from "../infra/run-workflow.ts";

const PLACEHOLDER_ARN = "arn:aws:lambda:us-east-1:000000000000:function:run-step";

type Fragment = string | { Ref: string } | { "Fn::GetAtt": string[] } | { "Fn::Join": [string, Fragment[]] };

/** A `DefinitionString` as CloudFormation would complete it. The only resource that it names is the run-step Lambda. */
export function flattenDefinition(fragment: Fragment): string {
  if (typeof fragment === "string") return fragment;
  if ("Fn::Join" in fragment) return fragment["Fn::Join"][1].map(flattenDefinition).join(fragment["Fn::Join"][0]);
  if ("Fn::GetAtt" in fragment) return PLACEHOLDER_ARN;
  if (fragment.Ref === "AWS::Partition") return "aws";
  throw new Error(`The state machine refers to ${fragment.Ref}, which local mode cannot supply.`);
}

/** The definition that is deployed, without the rest of the stack. */
export function synthesiseDefinition(): string {
  const stack = new Stack(new App({ autoSynth: false }), "Definition");
  const runStep = LambdaFunction.fromFunctionArn(stack, "RunStep", PLACEHOLDER_ARN);
  const definitionBody = DefinitionBody.fromChainable(runWorkflow(stack, runStep));
  const resource = new StateMachine(stack, "Run", { definitionBody }).node.defaultChild as CfnStateMachine;
  return `${JSON.stringify(JSON.parse(flattenDefinition(stack.resolve(resource.definitionString))), null, 2)}\n`;
}
