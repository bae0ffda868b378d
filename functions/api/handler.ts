import middy from "@middy/core";
import type { APIGatewayProxyStructuredResultV2 as ApiResult } from "aws-lambda";
import { PROBLEM_TYPE, problemBody } from "../../shared/contract/api/problem.ts";
import type { Routes } from "../../shared/contract/api/routes.ts";
import { isNamed, messageOf, Refusal, type RefusalKind } from "../../shared/contract/errors.ts";
import { PEER_PROBLEM } from "../../shared/contract/schema/peer.ts";
import type { Context } from "../../shared/engine/context.ts";
import { refuseIfRevoked } from "../../shared/engine/hosting/revoke.ts";
import { audit } from "../../shared/engine/people/audit.ts";
import { authenticate } from "../../shared/engine/people/users.ts";
import type { Services } from "../../shared/ports/services.ts";
import type { Principal } from "../../shared/rules/people/principal.ts";
import { isMap } from "../../shared/rules/spec/merge.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { deedOf } from "./deed.ts";
import { healthOperations } from "./health-operations.ts";
import { hostedOperations } from "./hosted-operations.ts";
import { logOperations } from "./log-operations.ts";
import type { Operations } from "./operation.ts";
import { outputOperations } from "./output-operations.ts";
import { peerOperations } from "./peer-operations.ts";
import { peopleOperations } from "./people-operations.ts";
import { queueOperations } from "./queue-operations.ts";
import { type ApiEvent, type ApiRequest, credentialsOf, isForPeers, readRequest } from "./request.ts";
import { resultOperations } from "./result-operations.ts";
import { runOperations } from "./run-operations.ts";
import { scheduleOperations } from "./schedule-operations.ts";
import { uploadOperations } from "./upload-operations.ts";
import { usageOperations } from "./usage-operations.ts";

const operations: Operations<Routes> = {
  ...runOperations,
  ...logOperations,
  ...resultOperations,
  ...outputOperations,
  ...queueOperations,
  ...scheduleOperations,
  ...peopleOperations,
  ...peerOperations,
  ...hostedOperations,
  ...healthOperations,
  ...uploadOperations,
  ...usageOperations,
};

const STATUS_OF: Record<RefusalKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  "not-found": 404,
  conflict: 409,
  "too-large": 413,
};
const BUSY = [
  "Contention",
  "ThrottlingException",
  "ProvisionedThroughputExceededException",
  "RequestLimitExceeded",
  "TooManyRequestsException",
];

export function createHandler(services: Services): middy.MiddyfiedHandler<ApiEvent, ApiResult> {
  return middy(async (event: ApiEvent): Promise<ApiResult> => {
    const context = foreground(services);
    const principal = await principalOf(context, event);
    const { name, route, request } = readRequest(event, principal);
    // `readRequest` has validated the request with the schemas of this very route.
    const operation = operations[name] as (context: Context, request: ApiRequest) => Promise<unknown>;
    const answer = await operation(context, request).catch((error: unknown) => {
      throw principal.role === "peer" ? withoutDetail(services, error) : error;
    });
    const isDryRun = isMap(answer) && answer.dryRun === true;
    if (route.method !== "GET" && !route.changesNothing && !route.auditsItself && !isDryRun) {
      await audit(context, principal, deedOf(name, request, answer));
    }
    return respond(200, "application/json", answer);
  }).onError((request) => {
    request.response = problemOf(services, request.error);
  });
}

/** A peer whose credentials were good once has to learn that its jobs are over. */
async function principalOf(context: Context, event: ApiEvent): Promise<Principal> {
  const credentials = credentialsOf(event);
  const principal = await authenticate(context, credentials).catch(async (error: unknown) => {
    if (error instanceof Refusal && isForPeers(event)) await refuseIfRevoked(context, credentials);
    throw error;
  });
  if (isForPeers(event)) await refuseIfRevoked(context, credentials, principal);
  return principal;
}

/** A fault's message may name the host's tables, paths or runs. */
function withoutDetail({ log }: Services, error: unknown): unknown {
  if (error instanceof Refusal) return error;
  log.warn(`a peer's request failed: ${messageOf(error)}`, { error });
  const hidden = new Error("the host met a fault, which is in its log");
  return Object.assign(hidden, error instanceof Error && { name: error.name });
}

function problemOf({ log }: Services, error: unknown): ApiResult {
  if (isNamed(error, "PeerTrouble"))
    return respond(503, PROBLEM_TYPE, problemBody(503, messageOf(error), PEER_PROBLEM));
  const status = error instanceof Refusal ? STATUS_OF[error.kind] : isNamed(error, ...BUSY) ? 503 : 500;
  if (status >= 500) log.error(`a request failed: ${messageOf(error)}`, { error });
  return respond(
    status,
    PROBLEM_TYPE,
    problemBody(status, messageOf(error), error instanceof Refusal ? error.type : undefined),
  );
}

function respond(statusCode: number, contentType: string, body: unknown): ApiResult {
  return {
    statusCode,
    headers: {
      "content-type": contentType,
      "cache-control": "no-store",
      ...(statusCode === 401 && { "www-authenticate": "Bearer" }),
    },
    body: JSON.stringify(body),
  };
}
