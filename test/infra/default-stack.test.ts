import { readFileSync } from "node:fs";
import aslValidator from "asl-validator";
import { beforeAll, describe, expect, it } from "vitest";
import { stackProps } from "../../infra/app-settings.ts";
import { SlotwiseStack } from "../../infra/index.ts";
import { flattenDefinition } from "../../scripts/build-state-machine.ts";
import { routes } from "../../shared/contract/api/routes.ts";
import { jobNamePrefix } from "../../shared/contract/protocol.ts";
import { allows, arn, deployed, HANDLERS, nagFindings, newApp, REGION } from "./synthesise.ts";

describe("a deployment with no settings", () => {
  let stack: SlotwiseStack;
  let aws: ReturnType<typeof deployed>;
  beforeAll(() => {
    const cdkJson = JSON.parse(readFileSync("cdk.json", "utf8"));
    const props = stackProps({ context: cdkJson.context.slotwise, topLevel: undefined, region: REGION });
    stack = new SlotwiseStack(newApp(cdkJson.context), "Slotwise", props);
    aws = deployed(stack);
  });
  const can = (name, ...call: [string, string, object?]) => allows(aws.statements(aws.lambda(name).Role), ...call);
  const whoCan = (...call: [string, string, object?]) => HANDLERS.filter((name) => can(name, ...call));

  it("deploys a valid definition, and the same one that local mode runs", () => {
    const [machine] = aws.all("StepFunctions::StateMachine");
    const definition = JSON.parse(flattenDefinition(aws.template.Resources[machine.id].Properties.DefinitionString));
    expect(aslValidator(structuredClone(definition)).errorsText()).toBe("");
    expect(definition).toEqual(JSON.parse(readFileSync("dist/state-machine.json", "utf8")));
  });

  it("passes cdk-nag", () => {
    expect(nagFindings(stack)).toEqual([]);
  });

  it("has its outputs", () => {
    expect(Object.keys(aws.template.Outputs)).toEqual(
      expect.arrayContaining([
        "ApiUrl",
        "StateMachineArn",
        "JobRoleArn",
        "TopicArn",
        "UserPolicyArn",
        "MemberPolicyArn",
        "ReadOnlyPolicyArn",
      ]),
    );
  });

  it("has nothing that bills by the hour while idle", () => {
    for (const type of ["EC2::NatGateway", "EC2::EIP", "EC2::Instance", "KMS::Key"]) expect(aws.all(type)).toEqual([]);
    expect(aws.all("EC2::VPCEndpoint").map((endpoint) => endpoint.VpcEndpointType)).toEqual(["Gateway"]);
    expect(new Set(aws.all("Batch::ComputeEnvironment").map((each) => each.ComputeResources.MinvCpus))).toEqual(
      new Set([0]),
    );
    expect(aws.all("DynamoDB::Table").map((table) => table.BillingMode)).toEqual([
      "PAY_PER_REQUEST",
      "PAY_PER_REQUEST",
    ]);
    expect(aws.settings.multiNodeObstacle).toMatch(/private subnets/);
  });

  it("keeps its data, under names that do not block the next deployment", () => {
    const kept = aws.resources.filter((resource) => resource.DeletionPolicy === "RetainExceptOnCreate");
    const { stateTable, slotsTable, bucket, jobLogGroup, outputs } = aws.settings;
    expect(kept.map((resource) => resource.id).sort()).toEqual(
      [outputs.efs.fileSystemId, stateTable, slotsTable, bucket, jobLogGroup].sort(),
    );
    expect(new Set(kept.map((resource) => resource.UpdateReplacePolicy))).toEqual(new Set(["Retain"]));
    for (const each of kept) expect(each.TableName ?? each.BucketName ?? each.LogGroupName).toBeUndefined();
    for (const table of aws.all("DynamoDB::Table")) {
      expect(table.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled).toBe(true);
    }
    for (const group of aws.all("Logs::LogGroup")) expect(group.RetentionInDays).toBe(90);
  });

  it("tells the Lambdas only of resources that exist", () => {
    expect(aws.settings).toMatchObject({
      stateMachineArn: arn("states", `stateMachine:${aws.all("StepFunctions::StateMachine")[0].StateMachineName}`),
      reconcilerFunction: aws.lambda("reconciler").FunctionName,
      resolverArn: arn("lambda", `function:${aws.lambda("resolver").FunctionName}`),
      scheduleGroup: aws.all("Scheduler::ScheduleGroup")[0].Name,
      deadLetterArn: arn("sqs", aws.all("SQS::Queue")[0].QueueName),
      topicArn: arn("sns", aws.all("SNS::Topic")[0].TopicName),
    });
    const queues = aws.settings.classes.flatMap((each) => [each.queue, each.spotQueue]);
    expect(queues.sort()).toEqual(
      aws
        .all("Batch::JobQueue")
        .map((queue) => queue.JobQueueName)
        .sort(),
    );
    for (const name of HANDLERS) expect(aws.lambda(name).Environment).toEqual(aws.lambda("api").Environment);
  });

  it("puts GPU jobs only on their own family, with the NVIDIA image and room for what the class promises", () => {
    const a10g = aws.settings.classes.find((each) => each.name === "a10g");
    for (const [name, Type] of [
      [a10g.queue, "EC2"],
      [a10g.spotQueue, "SPOT"],
    ]) {
      const queue = aws.all("Batch::JobQueue").find((each) => each.JobQueueName === name);
      const { ComputeResources, UpdatePolicy } = aws
        .all("Batch::ComputeEnvironment")
        .find((each) => queue.ComputeEnvironmentOrder[0].ComputeEnvironment === `${each.id}.ComputeEnvironmentArn`);
      expect(ComputeResources).toMatchObject({
        Type,
        InstanceTypes: ["g5"],
        UpdateToLatestImageVersion: true,
        Ec2Configuration: [{ ImageType: "ECS_AL2023_NVIDIA" }],
      });
      expect(UpdatePolicy).toEqual({ JobExecutionTimeoutMinutes: 7200, TerminateJobsOnUpdate: false });
      expect(queue.JobStateTimeLimitActions.map((action) => action.Reason)).toContain(
        "MISCONFIGURATION:JOB_RESOURCE_REQUIREMENT",
      );
      const host = aws
        .all("EC2::LaunchTemplate")
        .find((each) => each.id === ComputeResources.LaunchTemplate.LaunchTemplateId);
      expect(host.LaunchTemplateData.BlockDeviceMappings[0].Ebs.VolumeSize * 1024).toBeGreaterThan(a10g.disk);
    }
    expect(a10g.hosts.at(-1)).toEqual([8, 192, 731_125, 16.288, "g5.48xlarge"]);
  });

  it("serves every route behind IAM", () => {
    const served = aws.all("ApiGatewayV2::Route");
    const wanted = Object.values(routes).map((route) => `${route.method} ${route.path}`);
    expect(served.map((route) => route.RouteKey)).toEqual(expect.arrayContaining(wanted));
    expect(new Set(served.map((route) => route.AuthorizationType))).toEqual(new Set(["AWS_IAM"]));
    // API Gateway refuses two routes that differ only in a parameter's name.
    expect(new Set(served.map((route) => route.RouteKey.replace(/\{\w+\}/g, "{}"))).size).toBe(served.length);
  });

  it("lets a reader only read, and a member only use the API", () => {
    const policy = (id) => aws.all("IAM::ManagedPolicy").find((each) => each.id === id).PolicyDocument.Statement;
    const [user, member, reader] = ["UserPolicyArn", "MemberPolicyArn", "ReadOnlyPolicyArn"].map((name) =>
      policy(aws.template.Outputs[name].Value.Ref),
    );
    for (const { method, path } of Object.values(routes)) {
      const route = arn(
        "execute-api",
        `${aws.all("ApiGatewayV2::Api")[0].id}/$default/${method}${path.replace(/\{\w+\}/, "GET")}`,
      );
      expect(allows(user, "execute-api:Invoke", route)).toBe(true);
      expect(allows(member, "execute-api:Invoke", route)).toBe(true);
      expect(allows(reader, "execute-api:Invoke", route)).toBe(method === "GET");
    }
    expect(allows(user, "states:StartExecution", aws.settings.stateMachineArn)).toBe(true);
    const execution = `${aws.settings.stateMachineArn.replace("stateMachine", "execution")}:run-1`;
    expect(allows(user, "states:StopExecution", execution)).toBe(true);
    for (const other of [member, reader]) {
      expect(allows(other, "states:StartExecution", aws.settings.stateMachineArn)).toBe(false);
      expect(allows(other, "states:StopExecution", execution)).toBe(false);
    }
  });

  it("lets only run-step start jobs, and nobody stop another's", () => {
    const { deployment, classes, jobRoleArn } = aws.settings;
    expect(whoCan("batch:SubmitJob", arn("batch", `job-queue/${classes[1].queue}`))).toEqual(["run-step"]);
    expect(whoCan("batch:SubmitJob", arn("batch", `job-definition/${jobNamePrefix(deployment)}abc:1`))).toEqual([
      "run-step",
    ]);
    expect(whoCan("batch:SubmitJob", arn("batch", "job-queue/other"))).toEqual([]);
    expect(whoCan("iam:PassRole", jobRoleArn)).toEqual(["run-step"]);
    const tagged = (value) => ({ "aws:ResourceTag/slotwise:deployment": value });
    expect(whoCan("batch:TerminateJob", arn("batch", "job/1"), tagged(deployment))).toEqual(HANDLERS);
    expect(whoCan("batch:TerminateJob", arn("batch", "job/1"), tagged("other"))).toEqual([]);
  });

  it("lets whichever Lambda sees a run end pause its schedule and pass on the next firing", () => {
    const timer = (group) => arn("scheduler", `schedule/${group}/nightly-0`);
    expect(whoCan("scheduler:DeleteSchedule", timer(aws.settings.scheduleGroup))).toEqual(HANDLERS);
    expect(whoCan("scheduler:DeleteSchedule", timer("default"))).toEqual([]);
    expect(whoCan("lambda:InvokeFunction", aws.settings.resolverArn)).toEqual(HANDLERS);
  });

  it("allows every resource only for calls that take none", () => {
    const statements = aws.all("IAM::Policy").flatMap((policy) => policy.PolicyDocument.Statement);
    const unscoped = statements.filter((each) => [each.Resource].flat().includes("*")).flatMap((each) => each.Action);
    expect([...new Set(unscoped)].sort()).toEqual([
      "batch:DescribeComputeEnvironments",
      "batch:DescribeJobDefinitions",
      "batch:DescribeJobQueues",
      "batch:DescribeJobs",
      "batch:ListJobs",
      "ec2:AssignPrivateIpAddresses",
      "ec2:CreateNetworkInterface",
      "ec2:DeleteNetworkInterface",
      "ec2:DescribeNetworkInterfaces",
      "ec2:DescribeSubnets",
      "ec2:UnassignPrivateIpAddresses",
      "ecr:GetAuthorizationToken",
      "servicequotas:GetServiceQuota",
    ]);
  });

  it("keeps jobs from changing uploads or the tables", () => {
    const job = aws.statements(aws.settings.jobRoleArn);
    const object = (key) => `${aws.settings.bucket}.Arn/${key}`;
    expect(allows(job, "s3:PutObject", object("outputs/42/model.pt"))).toBe(true);
    expect(allows(job, "s3:GetObject", object("uploads/abc"))).toBe(true);
    expect(allows(job, "s3:PutObject", object("uploads/abc"))).toBe(false);
    expect(allows(job, "dynamodb:PutItem", `${aws.settings.stateTable}.Arn`)).toBe(false);
  });

  it("hears of its own jobs and executions, and reconciles every minute", () => {
    const rulesOf = (name) =>
      aws.all("Events::Rule").filter((rule) => rule.Targets[0].Arn === `${aws.lambda(name).id}.Arn`);
    expect(rulesOf("job-events").map((rule) => rule.EventPattern.detail)).toEqual([
      { jobName: [{ prefix: jobNamePrefix(aws.settings.deployment) }] },
      { stateMachineArn: [aws.settings.stateMachineArn], status: ["ABORTED", "FAILED", "TIMED_OUT"] },
    ]);
    expect(rulesOf("reconciler")).toMatchObject([{ ScheduleExpression: "rate(1 minute)", Targets: [{ Input: "{}" }] }]);
  });

  it("keeps a firing that the resolver Lambda failed on", () => {
    const config = aws.all("Lambda::EventInvokeConfig").find((each) => each.FunctionName === aws.lambda("resolver").id);
    expect(config.DestinationConfig.OnFailure.Destination).toBe(`${aws.all("SQS::Queue")[0].id}.Arn`);
    const scheduler = aws.statements(aws.settings.schedulerRoleArn);
    expect(allows(scheduler, "lambda:InvokeFunction", aws.settings.resolverArn)).toBe(true);
  });
});
