import { beforeAll, describe, expect, it, vi } from "vitest";
import { onLambda } from "../../../../functions/aws-services.ts";
import { serviceError } from "../../../../local/service-error.ts";
import { MINUTE } from "../../../../shared/contract/units.ts";
import { construct, deployed } from "../../../infra/synthesise.ts";
import { spawnCli } from "../../../support/cli.ts";
import { temporaryFolder } from "../../../support/local.ts";
import { doctorAt, useDeployment, useServer } from "./deployment.ts";

const stackOf = (props) => deployed(construct(props).node.scope);
const like = (text) => expect.stringContaining(text);

let aws: ReturnType<typeof deployed>;
beforeAll(() => {
  aws = stackOf({ gpuClasses: { a10g: {}, h100: {} } });
});

describe("doctor on a deployment", () => {
  it("passes a healthy one on every check", async () => {
    const { status, troubles, findings } = await (await useDeployment(aws)).doctor();
    expect([status, troubles]).toEqual([0, []]);
    expect([...new Set(findings.map(({ check }) => check))].join(" ")).toBe(
      "node credentials scheduler quotas queues batch-room lambda dead-letters jobs groups firings",
    );
  });

  it("tells a new account which quotas to raise, and by enough for a host", async () => {
    const { account, doctor } = await useDeployment(aws);
    for (const code of ["L-DB2E81BA", "L-3819A6DF", "L-417A185B", "L-7212CCBC"]) account.state.quotas[code] = 0;
    const { status, of } = await doctor();
    expect(status).toBe(1);
    expect(of("quotas").slice(0, 4)).toMatchObject([
      {
        status: "problem",
        summary: like("host of a10g"),
        mend: like("L-DB2E81BA --desired-value 32 --region us-east-1"),
      },
      { status: "problem", summary: like("host of h100"), mend: like("L-417A185B --desired-value 192") },
      { status: "warning", summary: like("Spot host of a10g"), mend: like("L-3819A6DF") },
      { status: "warning", summary: like("Spot host of h100"), mend: like("L-7212CCBC") },
    ]);
  });

  it("warns of a new account's few Lambdas, and of a Region with no room for another class", async () => {
    const { account, doctor } = await useDeployment(aws);
    const { queues, quotas } = account.state;
    while (queues.length < 48) queues.push({ jobQueueName: `other-${queues.length}` });
    expect((await doctor()).troubles).toEqual([]);
    queues.push({ jobQueueName: "one-more" });
    quotas["L-B99A9384"] = 10;
    const { status, of } = await doctor();
    expect(status).toBe(0);
    expect(of("batch-room")).toMatchObject([{ status: "warning", summary: like("49 job queues and 6 compute") }]);
    expect(of("lambda")).toMatchObject([{ summary: like("Only 10 Lambdas"), mend: like("--service-code lambda") }]);
  });

  it("only warns of a class that the quota shuts, until a job waits for it", async () => {
    const { account, doctor, submit } = await useDeployment(aws);
    Object.assign(account.state.quotas, { "L-417A185B": 96, "L-DB2E81BA": 4 });
    expect(await doctor()).toMatchObject({ status: 0, troubles: ["quotas warning"] });
    await submit({ gpus: 8, gpuType: "h100" });
    expect(await doctor()).toMatchObject({ status: 1, troubles: ["quotas problem"] });
  });

  it("names invalid, disabled and deleted queues and environments, and dead letters", async () => {
    const { account, doctor } = await useDeployment(aws);
    const { queues, environments } = account.state;
    Object.assign(environments[0], { status: "INVALID", statusReason: "CLIENT_ERROR - no such subnet" });
    environments[1].state = "DISABLED";
    queues[2].state = "DISABLED";
    const deleted = queues.pop();
    account.state.deadLetters = 3;
    const { of } = await doctor();
    expect(of("queues")).toMatchObject([
      { status: "problem", summary: like("is invalid: CLIENT_ERROR - no such subnet") },
      {
        mend: like(
          `update-compute-environment --compute-environment ${environments[1].computeEnvironmentName} --state`,
        ),
      },
      { mend: like(`update-job-queue --job-queue ${queues[2].jobQueueName} --state ENABLED`) },
      { summary: `The job queue ${deleted.jobQueueName} has been deleted.` },
    ]);
    const queueUrl = `https://sqs.us-east-1.amazonaws.com/123456789012/${aws.all("SQS::Queue")[0].QueueName}`;
    expect(of("dead-letters")).toMatchObject([{ status: "problem", summary: like("3 firings"), mend: like(queueUrl) }]);
  });

  it("reports a job that has waited half an hour, with Batch's reason", async () => {
    const { world, doctor, submit } = await useDeployment(aws);
    const id = await submit({ gpus: 1 });
    world.skew = 29 * MINUTE;
    expect((await doctor()).troubles).toEqual([]);
    world.skew = 31 * MINUTE;
    expect((await doctor()).of("jobs")).toMatchObject([
      {
        status: "problem",
        summary: expect.stringMatching(/RUNNABLE in queue \S+-a10g: CAPACITY/),
        mend: like(`cancel ${id}`),
      },
    ]);
    world.batchIsDown = true;
    expect((await doctor()).troubles).toEqual(["jobs unknown"]);
  });

  it("does not pass a check that AWS refused, and makes the others", async () => {
    const { account, doctor } = await useDeployment(aws);
    const refuse = () => Promise.reject(serviceError("AccessDeniedException", "explicit deny"));
    account.getServiceQuota = refuse;
    const { status, of } = await doctor();
    expect(status).toBe(1);
    for (const finding of of("quotas"))
      expect(finding).toMatchObject({ status: "unknown", mend: like("control policy") });
    expect(of("queues")[0].status).toBe("ok");
    account.describeJobQueues = refuse;
    expect((await doctor()).troubles).toEqual([
      "quotas unknown",
      "queues unknown",
      "batch-room unknown",
      "lambda unknown",
    ]);
  });

  it.each([
    [403, "Forbidden", "credentials", "ReadOnlyPolicyArn"],
    [403, "The security token included in the request is expired", "credentials", "aws sso login"],
    [404, "Not Found", "scheduler", "ApiUrl"],
    [500, "Internal Server Error", "scheduler", "api Lambda"],
  ])("knows what to mend after HTTP %i %s, and passes nothing behind it", async (code, message, check, advice) => {
    const url = await useServer((_, response) => response.writeHead(code).end(JSON.stringify({ message })));
    const { status, findings } = await doctorAt(url, temporaryFolder());
    expect(status).toBe(1);
    expect(findings[1]).toMatchObject({ check, status: "problem", mend: like(advice) });
    expect(findings.slice(2).map((finding) => finding.status)).toEqual(Array(7).fill("unknown"));
  });

  it("says how to get credentials when there are none", async () => {
    const url = await useServer((_, response) => response.end("{}"));
    const { of } = await doctorAt(url, temporaryFolder(), {}, spawnCli);
    expect(of("credentials")).toMatchObject([{ status: "problem", mend: like("AWS_PROFILE") }]);
  });
});

describe("monitoring", () => {
  const alarm = (name) => aws.all("CloudWatch::Alarm").find(({ AlarmName }) => AlarmName.endsWith(`-${name}`));

  /** The values that CloudWatch would take from these log records for one metric. */
  const valuesFor = (records, { Namespace, MetricName, Dimensions }) =>
    records.flatMap((record) =>
      record._aws.CloudWatchMetrics.filter(
        (directive) =>
          directive.Namespace === Namespace &&
          directive.Metrics.some(({ Name }) => Name === MetricName) &&
          directive.Dimensions.some(
            (names) =>
              names.toSorted().join() ===
              Dimensions.map(({ Name }) => Name)
                .sort()
                .join(),
          ) &&
          Dimensions.every(({ Name, Value }) => record[Name] === Value),
      ).flatMap(() => record[MetricName]),
    );

  function rings(name, records) {
    const { Statistic, Threshold, ComparisonOperator, TreatMissingData, ...metric } = alarm(name);
    const values = valuesFor(records, metric);
    if (values.length === 0) return TreatMissingData === "breaching";
    const value = { Sum: values.reduce((a, b) => a + b), Maximum: Math.max(...values), SampleCount: values.length };
    const beyond = {
      GreaterThanOrEqualToThreshold: value[Statistic] >= Threshold,
      LessThanThreshold: value[Statistic] < Threshold,
    };
    return beyond[ComparisonOperator];
  }

  it("rings each alarm on the very records that the handlers write, and only then", async () => {
    const { harness, world, submit, flushMetrics } = await useDeployment(aws);
    const ringing = (records) =>
      ["firings-failed", "jobs-stuck", "reconciler-silent"].filter((name) => rings(name, records));
    expect(ringing([])).toEqual(["reconciler-silent"]);
    await submit({ gpus: 1 });
    await harness.handlers.reconciler({});
    expect(ringing(flushMetrics())).toEqual([]);

    await harness.client.schedules.set("nightly", { every: "1d", latestProject: "empty" });
    await harness.client.schedules.fire("nightly");
    world.skew = 31 * MINUTE;
    await harness.handlers.reconciler({});
    expect(ringing(flushMetrics())).toEqual(["firings-failed", "jobs-stuck"]);
  });

  it("logs JSON lines that a run, a request and the deployment can be found by", async ({ onTestFinished }) => {
    vi.stubEnv("SLOTWISE_SETTINGS", JSON.stringify(aws.settings));
    const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
    onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
    const message = 'run 42 (a "name"\nof two lines) succeeded';
    const handler = onLambda(
      ({ log }) =>
        async () =>
          log.info(message, { runId: "42" }),
    );
    await handler({}, { awsRequestId: "r-1", functionName: "run-step" } as any);
    const { deployment } = aws.settings;
    expect(write.mock.calls.map(([line]) => JSON.parse(String(line)))).toMatchObject([
      { level: "INFO", message, runId: "42", deployment, function_request_id: "r-1", function_name: "run-step" },
    ]);
  });

  it("watches its own reconciler and dead letters, and may notify the topic", () => {
    const [topic] = aws.all("SNS::Topic");
    const [queue] = aws.all("SQS::Queue");
    expect(alarm("reconciler-failing")).toMatchObject({
      MetricName: "Errors",
      Dimensions: [{ Value: aws.lambda("reconciler").id }],
    });
    expect(alarm("dead-letters").Dimensions).toEqual([{ Name: "QueueName", Value: `${queue.id}.QueueName` }]);
    const grant = aws
      .all("SNS::TopicPolicy")[0]
      .PolicyDocument.Statement.find(({ Principal }) => Principal.Service === "cloudwatch.amazonaws.com");
    expect(grant).toMatchObject({ Effect: "Allow", Action: "sns:Publish", Resource: topic.id });
    const prefix = grant.Condition.ArnLike["aws:SourceArn"].replace(/^.*:alarm:|\*$/g, "");
    expect(aws.all("CloudWatch::Alarm").map((each) => [each.AlarmName.startsWith(prefix), each.AlarmActions])).toEqual(
      Array(5).fill([true, [topic.id]]),
    );
  });

  it("graphs every metric of its own, in a dashboard small enough for the free tier", () => {
    const { widgets } = JSON.parse(aws.all("CloudWatch::Dashboard")[0].DashboardBody);
    const graphed = widgets.flatMap(({ properties }) => properties.metrics ?? []);
    const own = graphed.filter(([namespace]) => namespace === "Slotwise");
    expect(
      own
        .map(([, name]) => name)
        .sort()
        .join(" "),
    ).toBe("FiringsFailed HostsLost JobsStuck RunsFailed RunsStarted RunsSucceeded");
    const dimensions = alarm("jobs-stuck").Dimensions.flatMap(({ Name, Value }) => [Name, Value]);
    for (const metric of own) expect(metric.slice(2, 6)).toEqual(dimensions);
    expect(graphed.length).toBeLessThanOrEqual(50);
  });

  it("leaves nothing that CloudWatch bills by the month when it is off", async ({ onTestFinished }) => {
    const quiet = stackOf({ gpuClasses: {}, monitoring: false });
    expect(quiet.resources.filter(({ Type }) => Type.includes("CloudWatch"))).toEqual([]);
    const { SLOTWISE_SETTINGS_ITEM: _, ...variables } = quiet.lambda("reconciler").Environment.Variables;
    for (const [name, value] of Object.entries<string>(variables)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { harness, flushMetrics } = await useDeployment(quiet);
    await harness.handlers.reconciler({});
    expect(flushMetrics()).toEqual([]);
  });
});
