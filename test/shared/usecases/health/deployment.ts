import { once } from "node:events";
import { createServer } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { awsServices } from "../../../../functions/aws-services.ts";
import { systemClock } from "../../../../local/clock.ts";
import { gatewayEvent } from "../../../../local/gateway.ts";
import { cli } from "../../../support/cli.ts";
import { useLocal } from "../../../support/local.ts";
import { accountOf } from "./account.ts";

export async function useServer(listener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

/** The account's four calls, in each service's own protocol. */
function speakAs(account) {
  return async (request, response) => {
    const operation = (request.headers["x-amz-target"] ?? request.url).split(/[./]/).at(-1).toLowerCase();
    const method = Object.keys(account).find((name) => name.toLowerCase() === operation);
    try {
      response.end(JSON.stringify(await account[method](await json(request))));
    } catch ({ name, message }) {
      response.writeHead(400, { "x-amzn-errortype": name }).end(JSON.stringify({ __type: name, message }));
    }
  };
}

/**
 * The real handlers with a stack's classes, the SDK's clients and Powertools' metrics, behind an API that wants a
 * signature. Its Batch takes every job and never finds it a host.
 */
export async function useDeployment(aws) {
  const account = accountOf(aws);
  const endpoint = await useServer(speakAs(account));
  const real = awsServices(aws.settings, { endpoint, credentials: { accessKeyId: "dummy", secretAccessKey: "dummy" } });
  const world = { skew: 0, batchIsDown: false, jobs: [] as any[] };
  const clock = { ...systemClock, now: () => Date.now() + world.skew };
  const batch = {
    describeJobDefinitions: async () => ({ jobDefinitions: [] }),
    registerJobDefinition: async ({ jobDefinitionName }) => ({ jobDefinitionName, revision: 1 }),
    async submitJob(job) {
      const statusReason = "CAPACITY:INSUFFICIENT_INSTANCE_CAPACITY";
      const jobId = `job-${world.jobs.length}`;
      world.jobs.push({ ...job, jobId, status: "RUNNABLE", statusReason, createdAt: clock.now() });
      return { jobId };
    },
    async describeJobs({ jobs }) {
      if (world.batchIsDown) throw new Error("Batch is down");
      return { jobs: world.jobs.filter(({ jobId }) => jobs.includes(jobId)) };
    },
  };
  const { classes, deadLetterArn } = aws.settings;
  const harness = await useLocal({
    clock,
    wrap: (services): any => ({
      ...services,
      settings: { ...services.settings, classes, deadLetterArn, aws: aws.settings.aws, hostProcesses: false },
      batch,
      storage: undefined,
      account: real.account,
      count: real.count,
    }),
  });
  const url = await useServer(async (request, response) => {
    if (!request.headers.authorization?.startsWith("AWS4-HMAC-SHA256")) return response.writeHead(403).end("{}");
    const { method, url, headers } = request;
    const reply = await harness.handlers.api(gatewayEvent({ method, url, headers, body: await buffer(request) }));
    response.writeHead(reply.statusCode).end(reply.body);
  });

  return {
    harness,
    account,
    world,
    doctor: () => doctorAt(url, harness.scratch),
    /** Resolves once Batch has the run's job, and the run knows it. */
    async submit(spec) {
      const id = await harness.submit({ command: ["true"], ...spec });
      await harness.until(async () => (await harness.run(id)).attempts[0]?.jobs[0]?.jobId);
      return id;
    },
    /** What the Lambdas would write to their logs for CloudWatch. */
    flushMetrics() {
      const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
      real.metrics.publishStoredMetrics();
      const records = write.mock.calls.map(([line]) => JSON.parse(String(line)));
      write.mockRestore();
      return records;
    },
  };
}

export async function doctorAt(url: string | undefined, home: string, env = {}, run = cli) {
  const args = ["doctor", "--json", ...(url ? ["--url", url] : [])];
  const { status, stdout } = await run(args, { home, cwd: "/", env: { AWS_REGION: "us-east-1", ...env } });
  const { healthy, findings } = JSON.parse(stdout);
  return {
    status,
    healthy,
    findings,
    of: (check) => findings.filter((finding) => finding.check === check),
    /** `CHECK STATUS` of each finding that is not `ok`. */
    troubles: findings.filter((each) => each.status !== "ok").map((each) => `${each.check} ${each.status}`),
  };
}
