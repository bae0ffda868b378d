import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { awsServices, onLambda } from "../../functions/aws-services.ts";

const settings: any = { deployment: "abc", aws: { region: "us-east-1" }, resolverTimeoutSeconds: 60 };

/** The services, talking to a loopback server. */
async function servedBy(answer, overrides = {}) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.headers["x-amz-target"] ?? `${request.method} ${request.url.split("?")[0]}`}`);
    request.resume().on("end", () => answer(response, requests.length));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const endpoint = `http://127.0.0.1:${(server.address() as any).port}`;
  const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
  return { requests, services: awsServices({ ...settings, ...overrides }, { endpoint, credentials }) };
}

const failFirst = (response, count) => response.writeHead(count === 1 ? 500 : 200).end("{}");

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe("the services on AWS", () => {
  it("sends each method as the operation of its name", async () => {
    const { services, requests } = await servedBy((response) => response.end());
    const input = { Name: "n" };
    for (const service of ["dynamo", "batch", "sfn", "logs"]) {
      for (const [method, call] of Object.entries<any>(services[service])) {
        await call({});
        expect(requests.at(-1).toLowerCase()).toMatch(new RegExp(`[./]${method.toLowerCase()}$`));
      }
    }
    requests.length = 0;
    for (const call of Object.values<any>(services.scheduler)) await call(input);
    await services.s3.putObject({ Bucket: "b", Key: "k", Body: "text" });
    expect(requests).toEqual(["POST /schedules/n", "PUT /schedules/n", "DELETE /schedules/n", "PUT /b/k"]);
  });

  it.each([
    ["a submit", (services) => services.batch.submitJob({})],
    ["a resolver call", (services) => services.lambda.invoke({ FunctionName: "f", Payload: "{}" })],
  ])("never repeats %s", async (_name, call) => {
    const { services, requests } = await servedBy(failFirst);
    await expect(call(services)).rejects.toThrow();
    expect(requests).toHaveLength(1);
  });

  it("repeats a call that is safe to repeat", async () => {
    const { services, requests } = await servedBy(failFirst);
    await services.batch.describeJobs({ jobs: ["1"] });
    expect(requests).toHaveLength(2);
  });

  it("gives up on a resolver that never answers", async () => {
    // The client waits two seconds longer than the resolver may take.
    const { services } = await servedBy(() => {}, { resolverTimeoutSeconds: -1.9 });
    const call = services.lambda.invoke({ FunctionName: "f", Payload: "{}" });
    await expect(call).rejects.toMatchObject({ name: "TimeoutError" });
  });

  it("publishes an invocation's metrics once, even if it fails", async () => {
    // As the first release set it, which new code meets for a moment when an upgrade is rolled back.
    vi.stubEnv("SLOTWISE_SETTINGS", JSON.stringify(settings));
    const printed: string[] = [];
    vi.spyOn(process.stdout, "write").mockImplementation((text) => printed.push(String(text)) > 0);
    const handler = onLambda((services) => async (fail) => {
      if (!fail) return "done";
      services.count("RunsFailed", 2);
      throw new Error("broken");
    });
    await expect(handler(true, {} as any)).rejects.toThrow("broken");
    expect(await handler(false, {} as any)).toBe("done");
    expect(printed.map((line) => JSON.parse(line))).toMatchObject([
      { RunsFailed: 2, deployment: "abc", _aws: { CloudWatchMetrics: [{ Namespace: "Slotwise" }] } },
    ]);
  });
});
