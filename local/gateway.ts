import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { userInfo } from "node:os";
import type { APIGatewayProxyStructuredResultV2 as Reply } from "aws-lambda";
import { PROBLEM_TYPE, problemBody } from "../shared/contract/api/problem.ts";
import { messageOf, quote } from "../shared/contract/errors.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { TOKEN } from "../shared/contract/token.ts";
import { unknownToken } from "../shared/engine/people/users.ts";
import { hashToken } from "../shared/ports/tokens.ts";
import type { Credentials } from "../shared/rules/people/principal.ts";
import { LOCAL_AWS } from "./aws-event.ts";
import { type Listen, startListener } from "./listener.ts";
import {
  announcesTooMuch,
  BODY_TOO_LARGE,
  bearerOf,
  cutOffSoon,
  hasToken,
  listenOnLoopback,
  readBody,
  strangerReason,
  webPageReason,
} from "./loopback.ts";
import { STOP_PATH } from "./stop-path.ts";

export interface GatewayOptions {
  port: number;
  listen?: Listen;
  /** The one in server.json. */
  token: string;
  /** Whether a user has, or had, the token with this hash. */
  isUsers?(tokenHash: string): Promise<boolean>;
  log: Log;
  /** Gets a payload 2.0 event for each request that is let in. */
  handle(event: ReturnType<typeof gatewayEvent>): Promise<Reply>;
  /** May take a request first, if it carries a signature of its own and has a body to stream. */
  presigned?(request: IncomingMessage): Promise<Reply> | undefined;
}

export interface Gateway {
  url: string;
  listenUrl?: string;
  /** Takes no more connections; then, once `drained` settles, cuts those that are left. */
  close(drained: Promise<unknown>): Promise<void>;
}

const UNKNOWN_OUTSIDE = "The token is missing or unknown. This address takes only a user's token.";

/** Where a request came in: on loopback, or at `listen`. */
type Door = "inside" | "outside";

/** API Gateway on one machine. The API runs commands, so neither another user nor a web page may reach it. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { port, listen, token, isUsers, log, handle, presigned } = options;

  async function credentialsOf(headers: IncomingHttpHeaders, door: Door): Promise<Credentials | undefined> {
    if (door === "inside" && hasToken(headers, token)) return SERVER_CREDENTIALS;
    const tokenHash = hashToken(bearerOf(headers));
    return (await isUsers?.(tokenHash)) ? { tokenHash } : undefined;
  }

  async function answer(request: IncomingMessage, response: ServerResponse, door: Door): Promise<Reply> {
    const receiving = presigned?.(request);
    if (receiving && request.headers.expect) response.writeContinue();
    if (receiving) return receiving;
    const { method = "GET", url = "/", headers } = request;
    const stranger = door === "outside" && listen?.tls ? webPageReason(headers) : strangerReason(headers);
    if (stranger) return problem(403, stranger);
    const credentials = await credentialsOf(headers, door);
    if (!credentials)
      return problem(401, door === "inside" ? unknownToken().message : UNKNOWN_OUTSIDE, {
        "www-authenticate": "Bearer",
      });
    if (door === "outside" && url.split("?")[0] === STOP_PATH)
      return problem(403, "A scheduler is stopped only from its own machine, with `slotwise stop`.");
    if (announcesTooMuch(headers)) return problem(413, BODY_TOO_LARGE);
    if (request.headers.expect) response.writeContinue();
    const body = await readBody(request);
    if (!body) return problem(413, BODY_TOO_LARGE);
    return handle(gatewayEvent({ method, url, headers, body }, credentials));
  }

  async function respond(door: Door, request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      send(response, await answer(request, response, door));
    } catch (error) {
      if (request.errored) return;
      log.error(
        `${request.method} ${TOKEN.test(request.url ?? "") ? "a path with a token" : quote(request.url)} failed: ${messageOf(error)}`,
      );
      send(response, problem(500, messageOf(error)));
    }
    cutOffSoon(request);
  }

  const respondInside = respond.bind(undefined, "inside");
  const inside = createServer({ keepAliveTimeout: 60_000 }, respondInside).on("checkContinue", respondInside);
  const outside = listen && (await startListener(listen, respond.bind(undefined, "outside"), log));
  const servers = outside ? [inside, outside.server] : [inside];
  const close: Gateway["close"] = async (drained) => {
    for (const server of servers) server.close();
    await drained;
    await new Promise(setImmediate);
    for (const server of servers) server.closeAllConnections();
  };
  try {
    return { url: await listenOnLoopback(inside, port), listenUrl: outside?.url, close };
  } catch (error) {
    await close(Promise.resolve());
    throw error;
  }
}

export function problem(status: number, detail: string, headers: Record<string, string> = {}): Reply {
  const body = JSON.stringify(problemBody(status, detail));
  return { statusCode: status, headers: { "content-type": PROBLEM_TYPE, ...headers }, body };
}

const SERVER_CREDENTIALS: Credentials = { login: userName() };

export function gatewayEvent(
  request: Pick<IncomingMessage, "headers"> & { method: string; url: string; body: Buffer },
  credentials = SERVER_CREDENTIALS,
) {
  const [, rawPath = "/", rawQueryString = ""] = /^([^?]*)\??(.*)$/s.exec(request.url) ?? [];
  const query = new Map<string, string>();
  for (const [key, value] of new URLSearchParams(rawQueryString)) {
    query.set(key, query.has(key) ? `${query.get(key)},${value}` : value);
  }
  const { authorization: _, ...headers } = request.headers;
  const isBase64Encoded = !isUtf8(request.body);
  return {
    version: "2.0",
    routeKey: "$default",
    rawPath,
    rawQueryString,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])),
    queryStringParameters: query.size > 0 ? Object.fromEntries(query) : undefined,
    requestContext: {
      accountId: LOCAL_AWS.account,
      apiId: "local",
      authorizer: { local: credentials },
      domainName: headers.host,
      http: { method: request.method, path: rawPath, protocol: "HTTP/1.1", sourceIp: "127.0.0.1" },
      requestId: randomUUID(),
      routeKey: "$default",
      stage: "$default",
      timeEpoch: Date.now(),
    },
    body: request.body.length > 0 ? request.body.toString(isBase64Encoded ? "base64" : "utf8") : undefined,
    isBase64Encoded,
  };
}

function send(response: ServerResponse, { statusCode = 200, headers = {}, body = "", isBase64Encoded }: Reply): void {
  response.statusCode = statusCode;
  response.setHeader("x-content-type-options", "nosniff");
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, String(value));
  response.end(Buffer.from(body, isBase64Encoded ? "base64" : "utf8"));
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // In a container the user id often has no name.
    return process.env.USER ?? `uid ${process.getuid?.()}`;
  }
}
