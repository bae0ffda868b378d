import { CfnOutput, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { beforeAll, describe, expect, it } from "vitest";
import { stackProps } from "../../infra/app-settings.ts";
import { Slotwise } from "../../infra/index.ts";
import { allows, arn, construct, deployed, HANDLERS, nagFindings, newApp, REGION, VALIDATION } from "./synthesise.ts";

describe("a deployment with every setting", () => {
  let slotwise: Slotwise;
  let aws: ReturnType<typeof deployed>;
  beforeAll(() => {
    const stack = new Stack(newApp({ [VALIDATION]: true }), "Team");
    const code = Code.fromInline("exports.handler = async () => null");
    const newest = new LambdaFunction(stack, "Newest", {
      code,
      handler: "index.handler",
      runtime: Runtime.NODEJS_24_X,
    });
    const data = new Bucket(stack, "Data");
    slotwise = new Slotwise(stack, "Slotwise", {
      natGateways: 1,
      gpuClasses: { h100: { spot: false }, small: { instanceFamilies: ["g5.xlarge"], spotCeiling: 60, maxvCpus: 16 } },
      buckets: [data, "team-models"],
      secrets: ["secretsmanager:wandb", "ssm:/ml/*", arn("secretsmanager", "secret:hub-a1B2c3:token::")],
      resolvers: { newest, elsewhere: arn("lambda", "function:elsewhere") },
      admins: "arn:aws:iam::123456789012:role/Rescue",
      resolverTimeout: "2m",
      notifyEmail: "ml@example.com",
      retentionDays: 10,
      retainData: false,
      groups: { big: { parallel: 2 } },
      tasks: { train: { command: ["python", "train.py"], env: { DATA: data.bucketName, HIDDEN: null } } },
      schedules: {
        nightly: { cron: "0 2 * * *", resolver: "newest" },
        fresh: {
          task: "train",
          on: {
            pattern: {
              source: ["aws.s3"],
              "detail-type": ["Object Created"],
              detail: { bucket: { name: [data.bucketName] } },
            },
          },
        },
      },
    });
    new CfnOutput(stack, "Url", { value: slotwise.apiUrl });
    aws = deployed(stack);
  });

  it("passes cdk-nag", () => {
    expect(nagFindings(slotwise)).toEqual([]);
  });

  it("lets a resolver call the API, and gives its callers time to wait for it", () => {
    const newest = aws.all("Lambda::Function").find((fn) => fn.id.startsWith("Newest"));
    const [api] = aws.all("ApiGatewayV2::Api");
    expect(newest.Environment.Variables).toEqual({ SLOTWISE_URL: `${api.id}.ApiEndpoint` });
    const route = arn("execute-api", `${api.id}/$default/POST/v1/tasks`);
    expect(allows(aws.statements(newest.Role), "execute-api:Invoke", route)).toBe(true);
    expect(aws.settings.admins).toEqual([
      "arn:aws:iam::123456789012:role/Rescue",
      `arn:aws:sts::123456789012:assumed-role/${newest.Role.replace(".Arn", "")}/${newest.id}`,
    ]);
    const elsewhere = arn("lambda", "function:elsewhere");
    expect(aws.settings.resolvers).toEqual({ newest: `${newest.id}.Arn`, elsewhere });
    for (const caller of ["resolver", "run-step"].map(aws.lambda)) {
      expect(caller.Timeout).toBeGreaterThanOrEqual(150);
      for (const target of [`${newest.id}.Arn`, elsewhere]) {
        expect(allows(aws.statements(caller.Role), "lambda:InvokeFunction", target)).toBe(true);
      }
    }
  });

  it("applies declarations as they were typed, once everything else exists", () => {
    const [resource] = aws.all("Custom::SlotwiseDeclarations");
    expect(JSON.parse(resource.Declarations)).toMatchObject({
      groups: { big: { parallel: 2 } },
      tasks: { train: { env: { DATA: expect.stringMatching(/^Data/), HIDDEN: null } } },
    });
    const needed = ["StepFunctions::StateMachine", "Batch::JobQueue", "Scheduler::ScheduleGroup"].flatMap(aws.all);
    expect(resource.DependsOn).toEqual(expect.arrayContaining(needed.map((each) => each.id)));
  });

  it("sends a schedule's matching events, whole, to the resolver Lambda", () => {
    const rule = aws.all("Events::Rule").find((each) => each.EventPattern?.source[0] === "aws.s3");
    expect(rule.EventPattern.detail.bucket.name).toEqual([expect.stringMatching(/^Data/)]);
    expect(rule.EventPattern["detail-type"]).toEqual(["Object Created"]);
    const [{ Arn, InputTransformer }] = rule.Targets;
    expect(Arn).toBe(`${aws.lambda("resolver").id}.Arn`);
    const [[variable, path]] = Object.entries(InputTransformer.InputPathsMap);
    expect(path).toBe("$");
    expect(JSON.parse(InputTransformer.InputTemplate.replace(`<${variable}>`, "{}"))).toEqual({
      schedule: "fresh",
      event: {},
    });
  });

  it("opens the given buckets and secrets, and no others", () => {
    const job = aws.statements(aws.settings.jobRoleArn);
    expect(allows(job, "s3:PutObject", "arn:aws:s3:::team-models/best.pt")).toBe(true);
    expect(allows(job, "s3:GetObject", "arn:aws:s3:::payroll/all.csv")).toBe(false);
    const execution = aws.statements(aws.settings.executionRoleArn);
    const secret = (name) =>
      allows(execution, "secretsmanager:GetSecretValue", arn("secretsmanager", `secret:${name}`));
    expect(["wandb-Zx9Yw8", "hub-a1B2c3", "wandb-admin-Zx9Yw8"].map(secret)).toEqual([true, true, false]);
    const parameter = (name) => allows(execution, "ssm:GetParameters", arn("ssm", `parameter${name}`));
    expect(["/ml/token", "/db/password"].map(parameter)).toEqual([true, false]);
  });

  it("offers the given classes, and multi-node runs in its private subnets", () => {
    const [, h100, small] = aws.settings.classes;
    expect(h100.spotQueue).toBeUndefined();
    expect(small).toMatchObject({
      gpuType: "a10g",
      gpuMemory: 24 * 1024,
      hosts: [[1, 4, 14_981, 1.006, "g5.xlarge"]],
      spotCeiling: 60,
    });
    expect(aws.all("Batch::ComputeEnvironment").at(-1).ComputeResources).toMatchObject({
      BidPercentage: 60,
      MaxvCpus: 16,
      Subnets: [expect.stringContaining("Private"), expect.stringContaining("Private")],
    });
    expect(aws.settings.multiNodeObstacle).toBeUndefined();
  });

  it("mails notifications, expires logs no sooner than runs, and leaves nothing behind", () => {
    expect(aws.all("SNS::Subscription")).toMatchObject([{ Protocol: "email", Endpoint: "ml@example.com" }]);
    expect(aws.settings.retentionSeconds).toBe(10 * 86_400);
    for (const group of aws.all("Logs::LogGroup")) expect(group.RetentionInDays).toBe(14);
    const kept = aws.resources.filter((each) => each.id.startsWith("Slotwise") && /^Retain/.test(each.DeletionPolicy));
    expect(kept).toEqual([]);
  });
});

describe("settings", () => {
  it("runs in given subnets with no look-up, and shares no name with another deployment", () => {
    const network = {
      vpcId: "vpc-0a1b2c3d",
      subnetIds: ["subnet-0a1b2c3d", "subnet-4e5f6a7b"],
      gpuClasses: {},
      outputFileSystem: true,
    };
    const stack = Stack.of(construct(network));
    new Slotwise(stack, "Second", network);
    const aws = deployed(stack);
    expect(aws.all("EC2::VPC")).toEqual([]);
    expect(aws.all("Batch::ComputeEnvironment")[0].ComputeResources.Subnets).toEqual(network.subnetIds);
    const names = [
      ...aws.all("Lambda::Function").map((fn) => fn.FunctionName),
      ...aws.all("Batch::JobQueue").map((queue) => queue.JobQueueName),
    ];
    expect(new Set(names).size).toBe(2 * (HANDLERS.length + 4));
  });

  it("reads them from either place in cdk.json or from -c, and needs an account only to look up a VPC", () => {
    const where = { account: "123456789012", region: REGION };
    expect(stackProps({ ...where, topLevel: { retainData: false }, context: '{"stackName":"Ml"}' })).toEqual({
      stackName: "Ml",
      slotwise: { retainData: false },
      env: { region: REGION },
    });
    expect(stackProps({ ...where, topLevel: undefined, context: { vpcId: "vpc-1" } }).env).toEqual(where);
    expect(() => stackProps({ topLevel: undefined, context: "{vpcId}" })).toThrow("slotwise is not JSON");
  });

  const manyClasses = Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`c${n}`, { instanceFamilies: ["g5"] }]));
  it.each([
    [{ notifyEmails: "a@example.com" }, 'unknown field "notifyEmails". Did you mean "notifyEmail"?'],
    [{ retainData: "maybe" }, 'retainData: expected true or false, not "maybe"'],
    [{ subnetIds: ["subnet-1"] }, "subnetIds: also set vpcId"],
    [{ vpcId: "vpc-1" }, "cannot be looked up without an account"],
    [{ buckets: ["s3://data"] }, "buckets.0: expected the name of a bucket"],
    [{ secrets: ["hunter2"] }, "secrets.0: expected an ARN"],
    [{ admins: "ada" }, "admins.0: expected the ARN of an IAM user"],
    [{ peers: { lab: { url: "https://lab", tokenFile: "/token" } } }, 'peers.lab: unknown field "tokenFile"'],
    [{ peers: { lab: { url: "https://lab", tokenSecret: "lab", ca: "lab.pem" } } }, "expected PEM"],
    [{ partners: { lab: { account: "210987654321" } } }, "partners.lab.externalId"],
    [{ resolvers: { pick: "pick" } }, "resolvers.pick: expected a Lambda function or its ARN"],
    [{ gpuClasses: { b900: {} } }, "gpuClasses.b900: set instanceFamilies, or use a built-in class: t4, l4"],
    [{ gpuClasses: { next: { instanceFamilies: ["g9"] } } }, "set gpuMemory, hourlyPrice and hosts"],
    [{ gpuClasses: { mixed: { instanceFamilies: ["g5", "p5"] } } }, "these have a10g and h100"],
    [{ gpuClasses: { a100: { maxvCpus: 64 } } }, "gpuClasses.a100.maxvCpus: expected at least 96"],
    [{ groups: { big: { paralel: 2 } } }, 'groups.big: unknown field "paralel"'],
    [{ schedules: { nightly: { cron: "0 2 * * *", resolver: "pick" } } }, 'schedules.nightly: unknown resolver "pick"'],
    [{ schedules: { nightly: { cron: "0 25 * * *", task: "train" } } }, /schedules.nightly: .*25/],
    [{ users: { bob: {} } }, "users: this would lock every admin out"],
    [{ users: { ada: { role: "admin" }, Ada: {} } }, 'users: "ada" and "Ada" are the same user'],
    [{ users: { ada: { role: "admin", iam: "arn:*" }, bob: { iam: "arn:*" } } }, 'users: iam: arn:* is the user "bob"'],
    [{ users: { ada: { role: "boss" } } }, "users.ada.role: expected one of"],
    [{ policy: { gpuPrices: { z80: 1 } } }, 'policy: unknown GPU type "z80"'],
    [{ budgets: { all: { per: "day" } } }, "budgets.all: give either usd or gpuHours"],
    [{ secrets: ["secretsmanager:wandb-secret"] }, 'cannot find "wandb-secret" by name'],
    [{ gpuClasses: manyClasses }, "they need 52 queues, and Batch allows 50"],
  ])("refuses bad ones at synthesis: %#", (props, message) => {
    expect(() => construct(props)).toThrow(message);
  });

  it("fits every built-in class at once", () => {
    const names = ["t4", "l4", "a10g", "l40s", "a100", "a100-80", "h100", "h200", "b200"];
    const slotwise = construct({ gpuClasses: Object.fromEntries(names.map((name) => [name, {}])) }, {});
    expect(slotwise.node.findAll().filter((child) => child.node.id === "Queue")).toHaveLength(20);
  });
});
