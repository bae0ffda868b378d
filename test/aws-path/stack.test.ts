import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { awsClients } from "../../functions/aws-clients.ts";
import { allows, arn } from "../infra/synthesise.ts";
import { delivery, logEvent } from "../support/reports.ts";
import { useBundles } from "./bundles.ts";
import { type Deployment, LAMBDAS, synthesise, USER_RESOLVER } from "./deployment.ts";
import { actionOf, type Call, callSitesOf, containersOf, denials, needsOf } from "./permissions.ts";
import { rehearse } from "./rehearsal.ts";
import { deliveriesOf } from "./rules.ts";
import { playScenarios } from "./scenarios.ts";

let aws: Deployment;
let operations: string[];
let calls: Call[];
let events: any[];
beforeAll(async () => {
  aws = synthesise();
  // Its calls to STS and Secrets Manager are in test/local/peer-service.test.ts.
  const { peers, ...clients } = awsClients(aws.settings);
  operations = Object.entries(clients).flatMap(([service, methods]) =>
    Object.keys(methods).map((method) => `${service}.${method}`),
  );
  const rehearsal = await rehearse(aws);
  await playScenarios(rehearsal).finally(rehearsal.harness.close);
  ({ calls, events } = rehearsal);
});

const sorted = (values) => [...new Set(values)].sort();
const inputsOf = (operation) => calls.filter((call) => call.operation === operation).map((call) => call.input);

describe("the Lambdas' roles", () => {
  const rolesWith = (edit) => {
    const roles = Object.fromEntries(LAMBDAS.map((name) => [name, aws.roleOf(name).map(edit)]));
    return (name) => roles[name];
  };
  const granted = (name) => sorted(aws.roleOf(name).flatMap((statement) => statement.Action));
  const FOR_PEERS = ["secretsmanager:GetSecretValue", "sts:AssumeRole"];
  // Lambda itself writes the logs, and keeps an event that failed.
  const isLambdasOwn = (action) => /^(logs:(CreateLogStream|PutLogEvents)|sqs:)/.test(action);

  it("allow every call of scenarios that reach every Lambda and every operation", () => {
    expect(sorted(calls.map((call) => call.operation))).toEqual(sorted(operations));
    expect(sorted(calls.map((call) => call.lambda))).toEqual(LAMBDAS);
    expect(denials(calls, aws.roleOf, aws.settings)).toEqual([]);
  });

  it("would fail that check without any one action, or with another deployment's names", () => {
    for (const action of sorted(LAMBDAS.flatMap(granted)).filter(
      (each) => !isLambdasOwn(each) && !FOR_PEERS.includes(each),
    )) {
      const without = rolesWith((each) => ({ ...each, Action: [each.Action].flat().filter((one) => one !== action) }));
      const concerned = calls.filter((call) =>
        needsOf(call, calls, aws.settings).some(([needed]) => needed === action),
      );
      expect(denials(concerned, without, aws.settings, calls).join(), action).toContain(action);
    }
    const others = rolesWith((each) => JSON.parse(JSON.stringify(each).replaceAll(aws.settings.deployment, "other")));
    const refused = denials(calls, others, aws.settings).join();
    for (const action of ["SubmitJob", "TagResource", "TerminateJob", "StartExecution"])
      expect(refused).toContain(action);
  });

  it("have the actions that their bundles can call, and no others", () => {
    const implied = ["s3:ListBucket", "batch:TagResource", "iam:PassRole"];
    // Every bundle holds the code that copies logs to S3, which hands itself to the reconciler.
    const copiesLogs = ["logs:GetLogEvents", "s3:PutObject"];
    for (const name of LAMBDAS) {
      const code = readFileSync(join(aws.assetOf(name), "index.mjs"), "utf8");
      const callable = operations.filter((each) => callSitesOf(each).some((site) => code.includes(site))).map(actionOf);
      const made = calls.filter((call) => call.lambda === name).map((call) => actionOf(call.operation));
      // Which Lambda looks for a stall depends on timing, so there the bundle decides.
      const seesStalls = code.includes(".executor.lastOutputAt(") ? ["logs:GetLogEvents"] : [];
      const needed = callable.filter(
        (action) => !copiesLogs.includes(action) || [...made, ...seesStalls].includes(action),
      );
      // Every bundle holds the link too, but only some hold `callPeer`.
      if (code.includes('"callPeer"')) needed.push(...FOR_PEERS);
      if (code.includes(".sendArchive(")) needed.push("s3:GetObject");
      expect(
        granted(name).filter((action) => !isLambdasOwn(action) && !implied.includes(action)),
        name,
      ).toEqual(sorted(needed.filter((action) => !isLambdasOwn(action))));
    }
  });

  it("let only the Lambdas that call a user's resolver do so", () => {
    const callers = calls.filter((call) => call.input.FunctionName === USER_RESOLVER).map((call) => call.lambda);
    expect(LAMBDAS.filter((name) => allows(aws.roleOf(name), "lambda:InvokeFunction", USER_RESOLVER))).toEqual(
      sorted(callers),
    );
  });
});

describe("what AWS does on the Lambdas' behalf", () => {
  it("lets ECS read each job's secrets and ship its log", () => {
    const containers = inputsOf("batch.registerJobDefinition").flatMap(containersOf);
    expect(containers.flatMap((container) => container.secrets).length).toBeGreaterThan(1);
    for (const { executionRoleArn, secrets, logConfiguration } of containers) {
      const can = (action, resource) =>
        expect(allows(aws.statements(executionRoleArn), action, resource), resource).toBe(true);
      for (const { valueFrom } of secrets) {
        if (valueFrom.includes(":ssm:")) can("ssm:GetParameters", valueFrom);
        else can("secretsmanager:GetSecretValue", `${valueFrom}-a1B2c3`);
      }
      const stream = arn("logs", `log-group:${logConfiguration.options["awslogs-group"]}:log-stream:a/default/1`);
      for (const action of ["logs:CreateLogStream", "logs:PutLogEvents"]) can(action, stream);
    }
  });

  it("gives a group's own roles to its jobs, and to no others", () => {
    const own = aws.settings.groupIdentities.medical.jobRoleArn;
    const rolesOf = ({ jobDefinition }) =>
      inputsOf("batch.registerJobDefinition")
        .filter(({ jobDefinitionName }) => jobDefinitionName === jobDefinition)
        .flatMap(containersOf)
        .map((container) => container.jobRoleArn);
    const holders = inputsOf("batch.submitJob").filter((request) => rolesOf(request).includes(own));
    expect(sorted(holders.map(({ tags }) => tags["slotwise:group"]))).toEqual(["medical"]);
  });

  it("lets a job write its outputs", () => {
    const { value } = inputsOf("batch.submitJob")
      .flatMap((request) => request.containerOverrides?.environment ?? [])
      .find(({ name }) => name === "SLOTWISE_OUTPUT");
    const object = `${value.replace("s3://", "arn:aws:s3:::")}/model.pt`;
    expect(allows(aws.statements(aws.settings.jobRoleArn), "s3:PutObject", object)).toBe(true);
  });

  it("lets Scheduler deliver each timer's firings, or keep them", () => {
    for (const { Target } of inputsOf("scheduler.createSchedule")) {
      expect(allows(aws.statements(Target.RoleArn), "lambda:InvokeFunction", Target.Arn)).toBe(true);
      expect(allows(aws.statements(Target.RoleArn), "sqs:SendMessage", Target.DeadLetterConfig.Arn)).toBe(true);
    }
  });

  it("sends the reports in the jobs' logs to their Lambda, and expires the items that name those logs", () => {
    const [{ LogGroupName, FilterPattern, DestinationArn }] = aws.all("Logs::SubscriptionFilter");
    expect([LogGroupName, FilterPattern]).toEqual([aws.settings.jobLogGroup, '"@slotwise"']);
    expect(DestinationArn).toBe(arn("lambda", `function:${aws.lambda("reports").FunctionName}`));
    expect(aws.all("Lambda::Permission")).toContainEqual(
      expect.objectContaining({ FunctionName: DestinationArn, Principal: "logs.amazonaws.com" }),
    );
    const { TableName, Item } = inputsOf("dynamo.putItem").find((input) => input.Item.pk.S.startsWith("stream#"));
    const { AttributeName } = aws.all("DynamoDB::Table").find(({ id }) => id === TableName).TimeToLiveSpecification;
    expect((Number(Item[AttributeName].N) * 1000 - Date.now()) / 86_400_000).toBeGreaterThan(6);
    expect((Number(Item[AttributeName].N) * 1000 - Date.now()) / 86_400_000).toBeLessThan(15);
  });

  it("delivers the events of its own jobs and executions, and none of another deployment's", () => {
    expect(sorted(events.map((event) => event.source))).toEqual(["aws.batch", "aws.states"]);
    for (const event of events) {
      expect(deliveriesOf(aws, event)).toEqual([{ lambda: "job-events", input: event }]);
      const anothers = JSON.parse(JSON.stringify(event).replaceAll(aws.settings.deployment, "0123abcd"));
      expect(deliveriesOf(aws, anothers)).toEqual([]);
    }
  });
});

it("runs each Lambda from cdk.out, with only the variables that the template gives it", async () => {
  const invoke = await useBundles(aws);
  const { declarations, ...others } = {
    declarations: {
      RequestType: "Create",
      ResourceProperties: { Declarations: '{"groups":{"train":{"parallel":3}}}' },
    },
    api: {
      version: "2.0",
      routeKey: "GET /v1/groups/{name}",
      rawPath: "/v1/groups/train",
      rawQueryString: "",
      pathParameters: { name: "train" },
      headers: {},
      requestContext: { http: { method: "GET", path: "/v1/groups/train" } },
    },
    "job-events": events.find((event) => event.detail.status === "FAILED"),
    reconciler: {},
    reports: delivery("sw-gone/default/0a1b", [logEvent(Date.parse("2026-01-01"), 0, "@slotwise {}")]),
    resolver: { schedule: "removed", scheduledTime: "2027-01-03T12:15:00Z" },
    "run-step": { step: "admit", execution: "by-hand", input: { group: "trian", command: ["true"] } },
  };
  const results: any = { declarations: await invoke("declarations", declarations) };
  for (const [name, event] of Object.entries(others)) results[name] = await invoke(name, event);

  expect(sorted([...Object.keys(results), "hooks", "outputs"])).toEqual(readdirSync("dist/functions").sort());
  expect(await invoke("outputs", {})).toEqual({ answer: { answer: null }, ownVariables: [] });
  expect(JSON.parse(results.api.answer.body)).toMatchObject({ name: "train", parallel: 3 });
  expect(results["run-step"].answer).toMatchObject({ next: "failed", cause: expect.stringContaining('mean "train"') });
  for (const name of LAMBDAS) {
    expect(results[name].ownVariables, name).toEqual(Object.keys(aws.lambda(name).Environment.Variables));
  }
});
