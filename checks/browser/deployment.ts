import { createServer, type IncomingMessage } from "node:http";
import { createTransport } from "../../client/transport.ts";
import { gatewayEvent } from "../../local/gateway.ts";
import { listenOnLoopback } from "../../local/loopback.ts";
import { PROBLEM_TYPE, problemBody } from "../../shared/contract/api/problem.ts";
import { likeCloudWatch } from "../../test/support/cloudwatch.ts";
import type { Harness, HarnessOptions } from "../../test/support/local.ts";

/** The access key that stands for the scheduler's own token. Any other is the name of an SSO session. */
const DEPLOYER = "testing";
const SIGNATURE = /^AWS4-HMAC-SHA256 Credential=([^/]+)\/\d+\/us-east-1\/execute-api\//;
const SSO_ROLE = "arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_Research_0123456789abcdef";
const ENV = {
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_REGION: "us-east-1",
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_EC2_METADATA_DISABLED: "true",
};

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
export async function startApiGateway(harness: Harness) {
  const scheduler = createTransport({ home: harness.home, env: {} });
  const problem = (status: number, detail: string) => ({
    status,
    headers: { "content-type": PROBLEM_TYPE },
    body: JSON.stringify(problemBody(status, detail)),
  });
  async function answer(request: IncomingMessage) {
    const { method, url: path, headers } = request;
    const key = SIGNATURE.exec(headers.authorization ?? "")?.[1];
    if (!key) return problem(403, "The request is not signed.");
    const body = Buffer.concat(await request.toArray());
    if (key === DEPLOYER) return scheduler.send({ method, path, ...(body.length > 0 && { body }) });
    const event = gatewayEvent({ method, url: path, headers, body });
    const requestContext = { ...event.requestContext, authorizer: { iam: { userArn: `${SSO_ROLE}/${key}` } } };
    const reply = await harness.handlers.api({ ...event, requestContext });
    return { ...reply, status: reply.statusCode };
  }
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const { status, headers, body } = await answer(request).catch((error) => problem(502, error.message));
    response.writeHead(status, { "content-type": headers["content-type"] ?? "application/json" }).end(body);
  });
  const url = await listenOnLoopback(server, 0);
  return {
    uiOf: (key = DEPLOYER) => ({ args: ["--url", url], env: { ...ENV, AWS_ACCESS_KEY_ID: key } }),
    close: () => server.close().closeAllConnections(),
  };
}
