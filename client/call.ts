import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Route, RouteInput, RouteResponse } from "../shared/contract/api/route.ts";
import { type RouteName, type Routes, routes } from "../shared/contract/api/routes.ts";
import type { Headers } from "../shared/contract/api/signer.ts";
import { bounds } from "../shared/contract/bounds.ts";
import { quote } from "../shared/contract/errors.ts";
import { PEER_PROBLEM } from "../shared/contract/schema/peer.ts";
import { SlotwiseError } from "./errors.ts";
import type { RawRequest, RawResponse, Transport } from "./transport.ts";

export type Input<N extends RouteName> = RouteInput<Routes[N]>;
export type Output<N extends RouteName> = RouteResponse<Routes[N]>;

/** A part may be left out when nothing in it is required. `key` is the `Idempotency-Key`. */
export type CallInput<N extends RouteName> = Partial<Input<N>> & {
  [P in keyof Input<N> as Record<never, never> extends Input<N>[P] ? never : P]: Input<N>[P];
} & { key?: string };

/** Calls one route of the HTTP API by its name. */
export type Call = <N extends RouteName>(
  name: N,
  ...input: Record<never, never> extends CallInput<N> ? [input?: CallInput<N>] : [input: CallInput<N>]
) => Promise<Output<N>>;

interface Parts {
  params?: Record<string, unknown>;
  query?: Record<string, unknown>;
  body?: unknown;
  key?: string;
}

const TRIES = 5;
const FIRST_PAUSE_MILLISECONDS = 100;
const LONGEST_PAUSE_MILLISECONDS = 10_000;

export function createCall(transport: Transport): Call {
  async function call(name: RouteName, parts: Parts = {}): Promise<unknown> {
    const route: Route = routes[name];
    const key = parts.key ?? (route.keyed ? randomUUID() : undefined);
    const repeatable = route.method === "GET" || route.method === "PUT" || key !== undefined;
    return decode(await sendWithRetries(transport, encode(route, { ...parts, key }), repeatable));
  }
  return call as Call;
}

function encode(route: Route, { params = {}, query = {}, body, key }: Parts): RawRequest {
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(params[name] ?? "");
    // A URL would swallow these, and the request would reach another route.
    if (/^\.{0,2}$/.test(value)) throw new SlotwiseError(`${quote(value)} is not a valid ${name}`, "refused");
    return encodeURIComponent(value);
  });
  const search = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`)
    .join("&");
  const headers: Headers = { accept: "application/json" };
  if (key === "") throw new SlotwiseError("the key is empty", "refused");
  if (key !== undefined) headers["idempotency-key"] = key.replace(/[^!-~]+/g, encodeURIComponent);
  const text = route.body ? JSON.stringify(body ?? {}) : undefined;
  if (text !== undefined) headers["content-type"] = "application/json";
  if (Buffer.byteLength(text ?? "") > bounds.bodyBytes) {
    throw new SlotwiseError(`the request is larger than ${bounds.bodyBytes / 1024} KB`, "refused");
  }
  return { method: route.method, path: search ? `${path}?${search}` : path, headers, body: text };
}

/** A throttled request was not acted on, so any may be sent again. After other trouble, only a repeatable one. */
async function sendWithRetries(transport: Transport, request: RawRequest, repeatable: boolean): Promise<RawResponse> {
  for (let attempt = 1; ; attempt++) {
    let pause = FIRST_PAUSE_MILLISECONDS * 2 ** (attempt - 1) * (0.5 + Math.random());
    try {
      const response = await transport.send(request);
      // The scheduler has waited for its peer already.
      if (response.status === 503 && parseJson(response.body.toString())?.type === PEER_PROBLEM) return response;
      const passing = response.status === 429 || (repeatable && [502, 503, 504].includes(response.status));
      if (!passing || attempt === TRIES) return response;
      pause = Math.max(pause, Number(response.headers["retry-after"]) * 1_000 || 0);
    } catch (error) {
      if (!repeatable || !wasCutOff(error) || attempt === TRIES) throw error;
    }
    await sleep(Math.min(pause, LONGEST_PAUSE_MILLISECONDS));
  }
}

function wasCutOff(error: unknown): boolean {
  const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code;
  return ["ECONNRESET", "EPIPE", "ETIMEDOUT", "EAI_AGAIN"].includes(code ?? "");
}

function decode({ status, body }: RawResponse): unknown {
  const answer = parseJson(body.toString());
  if (status < 300 && answer) return answer;
  const said = answer?.detail ?? answer?.message;
  if (typeof said !== "string") {
    throw new SlotwiseError(`the answer (HTTP ${status}) is not a scheduler's. Check the URL.`, "unreachable", {
      status,
    });
  }
  const kind = [429, 502, 503, 504].includes(status) ? "unreachable" : status >= 500 ? "failed" : "refused";
  if (answer?.detail) throw new SlotwiseError(said, kind, { status, liesWithPeer: answer.type === PEER_PROBLEM });
  // API Gateway's own answers have only a word or two.
  const advice = status === 403 ? ". Check that your AWS identity has the deployment's user or read-only policy." : "";
  throw new SlotwiseError(`${said} (HTTP ${status})${advice}`, kind, { status });
}

function parseJson(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
