import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import { userInfo } from "node:os";
import type { APIGatewayProxyStructuredResultV2 as Reply } from "aws-lambda";
import { hasToken, strangerReason } from "../shared/api/loopback.ts";
import { bounds } from "../shared/bounds.ts";
import { messageOf, quote, Refusal } from "../shared/errors.ts";
import type { Log } from "../shared/services.ts";
import { LOCAL_AWS } from "./aws-event.ts";
import { codeOf } from "./service-error.ts";

export interface GatewayOptions {
  port: number;
  token: string;
  log: Log;
  /** Gets a payload 2.0 event for each request that is let in. */
  handle(event: ReturnType<typeof gatewayEvent>): Promise<Reply>;
  /** May take a request first, if it carries a signature of its own and has a body to stream. */
  presigned?(request: IncomingMessage): Promise<Reply> | undefined;
}

export interface Gateway {
  url: string;
  /** Takes no more connections; then, once `drained` settles, cuts those that are left. */
  close(drained: Promise<unknown>): Promise<void>;
}

/** API Gateway on loopback. The API runs commands, so neither another user nor a web page may reach it. */
export async function startGateway({ port, token, log, handle, presigned }: GatewayOptions): Promise<Gateway> {
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<Reply> {
    const receiving = presigned?.(request);
    if (receiving && request.headers.expect) response.writeContinue();
    if (receiving) return receiving;
    const refused = refusalOf(request, token);
    if (refused) return refused;
    if (request.headers.expect) response.writeContinue();
    const body = await readBody(request);
    if (!body) return tooLarge();
    const { method = "GET", url = "/", headers } = request;
    return handle(gatewayEvent({ method, url, headers, body }));
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      send(response, await answer(request, response));
    } catch (error) {
      if (request.errored) return;
      log.error(`${request.method} ${quote(request.url)} failed: ${messageOf(error)}`);
      send(response, problem(500, messageOf(error)));
    }
    // The sender gets a moment to read the refusal, and cannot keep the server reading for long.
    if (!request.complete) setTimeout(() => request.complete || request.destroy(), 2_000).unref();
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, respond).on("checkContinue", respond);
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new Refusal(`cannot listen on port ${port}: ${cause}. --port 0 picks a free one.`, "conflict");
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(drained) {
      server.close();
      await drained;
      await new Promise(setImmediate);
      server.closeAllConnections();
    },
  };
}

export function problem(status: number, detail: string, headers: Record<string, string> = {}): Reply {
  const body = JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail });
  return { statusCode: status, headers: { "content-type": "application/problem+json", ...headers }, body };
}

const USER = userName();

export function gatewayEvent(
  request: Pick<IncomingMessage, "headers"> & { method: string; url: string; body: Buffer },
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
      authorizer: { iam: { userArn: USER } },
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

function refusalOf({ headers }: IncomingMessage, token: string): Reply | undefined {
  const stranger = strangerReason(headers);
  if (stranger) return problem(403, stranger);
  if (!hasToken(headers, token)) {
    const detail = "Send `Authorization: Bearer TOKEN` with the token from server.json in the home folder.";
    return problem(401, detail, { "www-authenticate": "Bearer" });
  }
  return Number(headers["content-length"]) > bounds.bodyBytes ? tooLarge() : undefined;
}

function tooLarge(): Reply {
  return problem(413, `A request body may have at most ${bounds.bodyBytes.toLocaleString("en-US")} bytes.`);
}

/** Undefined as soon as it is too long. */
function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", reject).on("end", () => resolve(Buffer.concat(chunks)));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > bounds.bodyBytes) resolve(undefined);
      else chunks.push(chunk);
    });
  });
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
