import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { SFNClient } from "@aws-sdk/client-sfn";
import { afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { onLambda } from "../../functions/aws-services.ts";
import { createHandler } from "../../functions/hooks/handler.ts";
import { allows, arn, construct, deployed, HANDLERS, REGION } from "./synthesise.ts";

const resolvers = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`r${n}`, arn("lambda", `function:r${n}`)]));
const execution = (name) => aws.settings.stateMachineArn.replace(":stateMachine:", ":execution:").concat(`:${name}`);

let aws: ReturnType<typeof deployed>;
beforeAll(() => {
  const nameOf = ({ Type, Properties }) =>
    Type === "AWS::StepFunctions::StateMachine"
      ? arn("states", `stateMachine:${Properties.StateMachineName}`)
      : undefined;
  aws = deployed(construct({ gpuClasses: { t4: {} }, resolvers }).node.scope, nameOf);
});
afterEach(() => void vi.unstubAllEnvs());

/** DynamoDB, Step Functions and CloudFormation's URL on a loopback port. It refuses what the hook's role may not do. */
async function useAccount() {
  const [machine] = aws.all("StepFunctions::StateMachine");
  const state = {
    items: new Map(),
    reads: 0,
    running: new Set<string>(),
    tags: machine.Tags.map(({ Key, Value }) => ({ key: Key, value: Value })),
    onStop: (_arn: string) => {},
  };
  const check = (action, resource) => {
    if (!allows(aws.statements(aws.lambda("hooks").Role), action, resource)) throw new Error(`${action} is denied`);
  };
  const operations = {
    PutItem({ TableName, Item }) {
      check("dynamodb:PutItem", `${TableName}.Arn`);
      state.items.set(Item.pk.S + Item.sk.S, Item);
    },
    GetItem({ Key }) {
      state.reads++;
      return { Item: state.items.get(Key.pk.S + Key.sk.S) };
    },
    ListTagsForResource({ resourceArn }) {
      check("states:ListTagsForResource", resourceArn);
      return { tags: state.tags };
    },
    ListExecutions({ stateMachineArn }) {
      check("states:ListExecutions", stateMachineArn);
      return { executions: [...state.running].slice(0, 2).map((executionArn) => ({ executionArn })) };
    },
    StopExecution({ executionArn }) {
      check("states:StopExecution", executionArn);
      state.running.delete(executionArn);
      state.onStop(executionArn);
    },
  };
  let answer: any;
  const server = createServer(async (request, response) => {
    const input = JSON.parse(await text(request));
    try {
      if (request.method === "PUT") answer = { ...input, contentType: request.headers["content-type"] };
      const output = operations[String(request.headers["x-amz-target"]).split(".")[1]]?.(input);
      response.end(JSON.stringify(output ?? {}));
    } catch ({ message }) {
      response.writeHead(400).end(JSON.stringify({ __type: "AccessDeniedException", message }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const endpoint = `http://127.0.0.1:${(server.address() as any).port}`;
  vi.stubEnv("AWS_ENDPOINT_URL", endpoint);
  const options = { endpoint, region: REGION, credentials: { accessKeyId: "dummy", secretAccessKey: "dummy" } };
  const handler = createHandler({ dynamo: new DynamoDBClient(options), sfn: new SFNClient(options) });
  const send = async (RequestType, ResourceProperties, timeLeft = 900_000) => {
    const ids = {
      RequestId: "r",
      LogicalResourceId: "Hook",
      ...(RequestType !== "Create" && { PhysicalResourceId: "p" }),
    };
    const event: any = { ...ids, RequestType, ResourceProperties, ResponseURL: endpoint };
    await handler(event, { getRemainingTimeInMillis: () => timeLeft });
    return answer;
  };
  return { state, send };
}

describe("the settings", () => {
  const stored = () => aws.all("Custom::SlotwiseSettings")[0];
  /** A Lambda, as a deployment with this version of the settings starts it. */
  function lambdaOf(version) {
    const { SLOTWISE_SETTINGS_ITEM } = aws.lambda("api").Environment.Variables;
    vi.stubEnv("SLOTWISE_SETTINGS_ITEM", SLOTWISE_SETTINGS_ITEM.replace(stored().id, version));
    const handler = onLambda(
      ({ settings }) =>
        async () =>
          settings,
    );
    return () => handler({}, {} as any);
  }

  it("may be far larger than Lambda's variables, and cost one read for each cold start", async () => {
    const { send, state } = await useAccount();
    expect(stored().Settings.length).toBeGreaterThan(4_096);
    expect(JSON.stringify(aws.lambda("api").Environment).length).toBeLessThan(1_000);
    const answer = await send("Create", stored());
    expect(answer).toMatchObject({ Status: "SUCCESS", RequestId: "r", contentType: undefined });
    const invoke = lambdaOf(answer.PhysicalResourceId);
    for (const _ of [1, 2]) expect(await invoke()).toEqual(aws.settings);
    expect(state.reads).toBe(1);
  });

  it("stay as they were for a Lambda of the deployment before, through an update and its rollback", async () => {
    const { send } = await useAccount();
    const before = await send("Create", stored());
    const changed = { ...stored(), Settings: JSON.stringify({ ...aws.settings, defaultImage: "new" }) };
    const after = await send("Update", changed);
    expect((await lambdaOf(after.PhysicalResourceId)()).defaultImage).toBe("new");
    await send("Delete", stored());
    expect(await lambdaOf(before.PhysicalResourceId)()).toEqual(aws.settings);
  });

  it("are read again after a failure", async () => {
    const { send, state } = await useAccount();
    const invoke = lambdaOf((await send("Create", stored())).PhysicalResourceId);
    state.items.clear();
    await expect(invoke()).rejects.toThrow("are not in");
    await send("Update", stored());
    expect(await invoke()).toEqual(aws.settings);
  });

  it("fail the deployment with the cause if they cannot be stored", async () => {
    const { send } = await useAccount();
    const answer = await send("Update", { ...stored(), Table: "another" });
    expect(answer).toMatchObject({ Status: "FAILED", PhysicalResourceId: "p", Reason: "dynamodb:PutItem is denied" });
  });
});

describe("deleting the stack", () => {
  const teardown = () => aws.all("Custom::SlotwiseTeardown")[0];

  it("stops every execution, also one that starts meanwhile", async () => {
    const { send, state } = await useAccount();
    state.running = new Set(["a", "b", "c", "d", "e"].map(execution));
    state.onStop = (stopped) => void (stopped === execution("e") && state.running.add(execution("late")));
    expect(await send("Delete", teardown())).toMatchObject({ Status: "SUCCESS", PhysicalResourceId: "p" });
    expect([...state.running]).toEqual([]);
  });

  it("is the only thing that stops them: an update does not, nor the rollback of an upgrade", async () => {
    const { send, state } = await useAccount();
    state.running.add(execution("a"));
    for (const type of ["Create", "Update"]) expect((await send(type, teardown())).Status).toBe("SUCCESS");
    state.tags = [];
    expect((await send("Delete", teardown())).Status).toBe("SUCCESS");
    expect(state.running.size).toBe(1);
  });

  it("says so if time runs out", async () => {
    const { send } = await useAccount();
    expect(await send("Delete", teardown(), 1_000)).toMatchObject({
      Status: "FAILED",
      Reason: expect.stringContaining("again"),
    });
  });

  it("takes the Lambdas that start executions first, and the network's routes after the hosts", () => {
    const waiting = HANDLERS.filter((name) => aws.lambda(name).DependsOn.includes(teardown().id));
    expect(waiting).toEqual(HANDLERS.filter((name) => name !== "run-step"));
    const routes = ["EC2::Route", "EC2::VPCGatewayAttachment", "EC2::SubnetRouteTableAssociation"].flatMap(aws.all);
    expect(routes).toHaveLength(7);
    for (const { DependsOn } of aws.all("Batch::ComputeEnvironment")) {
      expect(DependsOn).toEqual(expect.arrayContaining(routes.map(({ id }) => id)));
    }
  });
});
