import { createServer, type IncomingMessage } from "node:http";
import { createTransport } from "../../client/transport.ts";
import { listenOnLoopback } from "../../local/loopback.ts";
import { PROBLEM_TYPE, problemBody } from "../../shared/contract/api/problem.ts";
import { likeCloudWatch } from "../../test/support/cloudwatch.ts";
import type { HarnessOptions } from "../../test/support/local.ts";

const CREDENTIALS = { AWS_ACCESS_KEY_ID: "testing", AWS_SECRET_ACCESS_KEY: "testing", AWS_REGION: "us-east-1" };

/** Puts a scheduler's tables behind the DynamoDB adapter, and has its logs answer as CloudWatch does. */
export function withAwsAdapters(options: HarnessOptions): HarnessOptions {
  const { wrap = (services) => services } = options;
  return {
    store: "dynamodb",
    ...options,
    wrap: (services) => wrap({ ...services, logs: likeCloudWatch(services.logs) }),
  };
}

/** Stands for API Gateway: one address, across restarts, that lets only signed requests through to the scheduler. */
export async function startApiGateway(home: string) {
  const scheduler = createTransport({ home, env: {} });
  const problem = (status: number, detail: string) => ({
    status,
    headers: { "content-type": PROBLEM_TYPE },
    body: JSON.stringify(problemBody(status, detail)),
  });
  async function answer(request: IncomingMessage) {
    const { method, url: path, headers } = request;
    if (!/^AWS4-HMAC-SHA256 Credential=testing\/\d+\/us-east-1\/execute-api\//.test(headers.authorization ?? "")) {
      return problem(403, "The request is not signed.");
    }
    const body = Buffer.concat(await request.toArray());
    return scheduler.send({ method, path, ...(body.length > 0 && { body }) });
  }
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const { status, headers, body } = await answer(request).catch((error) => problem(502, error.message));
    response.writeHead(status, { "content-type": headers["content-type"] ?? "application/json" }).end(body);
  });
  const url = await listenOnLoopback(server, 0);
  const env = { ...CREDENTIALS, AWS_CONFIG_FILE: "/dev/null", AWS_SHARED_CREDENTIALS_FILE: "/dev/null" };
  return {
    ui: { args: ["--url", url], env: { ...env, AWS_EC2_METADATA_DISABLED: "true" } },
    close: () => server.close().closeAllConnections(),
  };
}
