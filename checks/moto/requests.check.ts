import { beforeAll, expect, it } from "vitest";
import { awsServices } from "../../functions/aws-services.ts";
import { RUN_PARAMETER } from "../../shared/contract/protocol.ts";
import type { Services } from "../../shared/ports/services.ts";
import { drawNumber, Table } from "../../shared/ports/table.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { synthesise } from "../../test/aws-path/deployment.ts";
import type { Call } from "../../test/aws-path/permissions.ts";
import { rehearse } from "../../test/aws-path/rehearsal.ts";
import { playScenarios } from "../../test/aws-path/scenarios.ts";
import { CREDENTIALS, provision, REPORT } from "./provision.ts";
import { startMoto } from "./server.ts";

// The requests that the handlers made in the scenarios, sent again in order through the Lambdas' own clients.

let calls: Call[];
let services: Services;
beforeAll(async () => {
  const aws = synthesise();
  const rehearsal = await rehearse(aws);
  await playScenarios(rehearsal).finally(rehearsal.harness.close);
  calls = rehearsal.calls;
  const { endpoint, stop } = await startMoto();
  const streams = new Set(callsTo("logs.").flatMap(({ input }) => input.logStreamNames ?? input.logStreamName));
  await provision(aws, endpoint, [...streams]).catch((error) => {
    stop();
    throw error;
  });
  services = awsServices(aws.settings, { endpoint, credentials: CREDENTIALS });
  return stop;
});

function callsTo(prefix: string): Call[] {
  const found = calls.filter((call) => call.operation.startsWith(prefix));
  expect(found.length, prefix).toBeGreaterThan(0);
  return found;
}

function send({ operation, input }: Call, changes = {}) {
  const [service, method] = operation.split(".");
  return services[service][method]({ ...input, ...changes });
}

const errorOf = (reply: Promise<unknown>) =>
  reply.then(
    () => undefined,
    (error) => error.name,
  );

it("has DynamoDB take every table request", async () => {
  let refused = 0;
  for (const call of callsTo("dynamo.")) {
    // Writes that raced may come in another order here, so a condition may fail. Nothing else may.
    const error = await errorOf(send(call));
    if (error) expect(error, JSON.stringify(call.input)).toBe("ConditionalCheckFailedException");
    if (error && !call.error) refused++;
  }
  expect(refused).toBeLessThan(callsTo("dynamo.").length / 20);
});

it("reads DynamoDB's replies as it reads the local tables'", async () => {
  const table = new Table<number>();
  const ports = foreground(services);
  const key = (sk) => ({ pk: "moto", sk });
  const first = await table.write(ports, key("a1"), 1, undefined);
  expect(await table.write(ports, key("a1"), 2, undefined)).toBeUndefined();
  const second = await table.write(ports, key("a1"), 3, first);
  expect(await table.write(ports, key("a1"), 4, first)).toBeUndefined();
  expect(await table.deleteIfUnchanged(ports, first)).toBe(false);
  await table.putMany(
    ports,
    ["a2", "a3", "b1"].map((sk, value) => ({ key: key(sk), value })),
  );
  const valuesOf = (items) => items.map((item) => item.value);
  expect(valuesOf(await table.all(ports, "moto", { prefix: "a", limit: 2, reverse: true }))).toEqual([1, 0, 3]);
  expect(await table.deleteIfUnchanged(ports, second)).toBe(true);
  expect(valuesOf(await table.getMany(ports, ["b1", "a1", "a3"].map(key)))).toEqual([2, 1]);
  const drawn = await drawNumber(ports, "runs");
  expect(await drawNumber(ports, "runs")).toBe(drawn + 1);
});

it("has Batch take every definition and job, and find them again", async () => {
  const { batch } = services;
  for (const call of callsTo("batch.registerJobDefinition")) {
    await send(call);
    const look = callsTo("batch.describeJobDefinitions").find(
      ({ input }) => input.jobDefinitionName === call.input.jobDefinitionName,
    );
    // moto leaves a multi-node definition's nodes out of its reply.
    const { nodeProperties: _, ...described } = call.input;
    expect((await send(look)).jobDefinitions[0]).toMatchObject(described);
  }
  const ids = new Map<string, string>();
  for (const call of callsTo("batch.submitJob")) {
    const { jobId } = await send(call);
    ids.set(call.output.jobId, jobId);
    const { jobName, tags, parameters, containerOverrides } = call.input;
    const { jobs } = await batch.describeJobs({ jobs: [jobId, "unknown"] });
    expect(jobs).toMatchObject([{ jobId, jobName, tags, parameters: { [RUN_PARAMETER]: parameters[RUN_PARAMETER] } }]);
    if (containerOverrides) expect(jobs[0].container.command).toEqual(containerOverrides.command);
  }
  expect(callsTo("batch.submitJob").some(({ input }) => input.nodeOverrides)).toBe(true);

  for (const call of callsTo("batch.listJobs")) {
    expect((await send(call)).jobSummaryList).toMatchObject([{ jobName: call.input.filters[0].values[0] }]);
  }
  for (const call of callsTo("batch.describeJobs")) {
    // moto keeps no record of a multi-node job's nodes.
    const jobs = call.input.jobs.flatMap((id) => ids.get(id) ?? []);
    expect((await send(call, { jobs })).jobs.map((job) => job.jobId).sort()).toEqual(jobs.sort());
  }
  for (const call of callsTo("batch.terminateJob")) await send(call, { jobId: ids.get(call.input.jobId) });
  expect(await errorOf(send(callsTo("batch.submitJob")[0], { jobQueue: "missing" }))).toBe("ClientException");
});

it("has Step Functions take every start and token, and know each execution by the ARN that is built for it", async () => {
  const starts = callsTo("sfn.startExecution");
  for (const call of starts) {
    // Alarms for two instants of one second share a name, and the later start is meant to be refused.
    const first = starts.find(({ input }) => input.name === call.input.name);
    const refusal = first.input.input === call.input.input ? undefined : "ExecutionAlreadyExists";
    expect(await errorOf(send(call)), JSON.stringify(call.input)).toBe(refusal);
  }
  for (const call of callsTo("sfn.sendTaskSuccess")) await send(call);
  const isOurs = ({ input }) => starts.some((start) => input.executionArn.endsWith(`:${start.input.name}`));
  const looks = callsTo("sfn.describeExecution").filter(isOurs);
  for (const call of looks) expect((await send(call)).status).toBe("RUNNING");
  expect(await errorOf(send(looks[0], { executionArn: `${looks[0].input.executionArn}0` }))).toBe(
    "ExecutionDoesNotExist",
  );
  expect(await errorOf(send(starts[0], { input: "{}" }))).toBe("ExecutionAlreadyExists");
});

it("has Scheduler answer every request as the local timers did", async () => {
  const asAnswered = callsTo("scheduler.").toSorted((a, b) => a.answered - b.answered);
  for (const call of asAnswered) expect(await errorOf(send(call)), JSON.stringify(call)).toBe(call.error);
  expect(await errorOf(send(callsTo("scheduler.createSchedule")[0]))).toBe("ConflictException");
});

it("reads a log from CloudWatch to its end, and takes a missing one as empty", async () => {
  for (const call of callsTo("logs.getLogEvents")) {
    expect((await send(call, { nextToken: undefined })).events.at(-1).message).toBe("second");
  }
  const context = foreground(services);
  const stream = callsTo("logs.getLogEvents")[0].input.logStreamName;
  const page = await context.executor.readLog(stream, undefined);
  expect(page).toMatchObject({ text: `first\n${REPORT}\nsecond\n`, more: true });
  expect(await context.executor.readLog(stream, page.token)).toMatchObject({ text: "", more: false });
  expect(await context.executor.readLog("missing", undefined)).toMatchObject({ text: "", more: false });
  await expect(context.executor.readLog(stream, "nonsense")).rejects.toThrow("not a cursor");
});

it("has CloudWatch find a log's reports, and no other line", async () => {
  const searches = callsTo("logs.filterLogEvents");
  for (const call of searches) {
    expect((await send(call, { startTime: 0, nextToken: undefined })).events).toMatchObject([{ message: REPORT }]);
  }
  const { executor } = foreground(services);
  const [stream] = searches[0].input.logStreamNames;
  expect(await executor.readReports(stream, {})).toEqual({ lines: [{ id: expect.stringMatching(/./), text: REPORT }] });
  expect(await executor.readReports(stream, { from: Date.now() + 60_000 })).toEqual({ lines: [] });
});

it("has SNS take every notification, and S3 every saved log", async () => {
  for (const call of callsTo("sns.publish")) expect((await send(call)).MessageId).toBeTruthy();
  for (const call of callsTo("s3.putObject")) expect((await send(call)).ETag).toBeTruthy();
});
