import { type Agent, request as httpRequest, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { isLoopback, isSecure, regionIn, urlUnder } from "../shared/contract/api/address.ts";
import type { Headers, Signer } from "../shared/contract/api/signer.ts";
import { messageOf, quote } from "../shared/contract/errors.ts";
import { tlsFault } from "../shared/rules/peers/tls-fault.ts";
import { SlotwiseError } from "./errors.ts";
import { defaultHome, readServerFile, type Variables } from "./home.ts";
import { tidyToken, tokenVariableAtHome, tokenVariableFor } from "./token.ts";

export interface TransportOptions {
  /** A deployment's `ApiUrl`. Default: `SLOTWISE_URL`, or else the local scheduler. */
  url?: string;
  /** A token of the local scheduler, here or at `url`. Without one, requests to `url` are signed with SigV4. */
  token?: string;
  /** The certificates to trust for `url`, as PEM, in place of the system's. */
  ca?: string;
  /** Makes the connections to `url` from another machine, so that a loopback address is not this one's. */
  tunnel?: Agent | Promise<Agent>;
  /** The local scheduler's home folder. Default: `SLOTWISE_HOME`, or else the XDG state folder. */
  home?: string;
  /** Where `SLOTWISE_*` and `AWS_REGION` are read from. Default: `process.env`. */
  env?: Variables;
}

export interface RawRequest {
  method: string;
  /** From `/v1` on, with the query string. */
  path: string;
  headers?: Headers;
  body?: string | Uint8Array;
}

export interface RawResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Transport {
  /** Whether requests go to the scheduler of the home folder. */
  local: boolean;
  /** Whether the caller gave the token. The home folder's own changes at each restart, so a 401 to that may pass. */
  hasToken?: boolean;
  /** With a URL: whether that is the address of the home folder's scheduler after all. */
  leadsHome?(): boolean;
  /** Sends one authenticated request, once. Rejects only when no answer comes. */
  send(request: RawRequest): Promise<RawResponse>;
}

/** API Gateway itself gives up after 30 s. */
const SILENCE_MILLISECONDS = 40_000;

export function createTransport(options: TransportOptions = {}): Transport {
  const env = options.env ?? process.env;
  const home = options.home ?? defaultHome(env);
  const address = options.url ?? (options.home ? undefined : env.SLOTWISE_URL);
  if (!address) {
    const token = tidyToken(options.token ?? (options.home ? undefined : tokenVariableAtHome(home, env)));
    return { local: true, hasToken: token !== undefined, send: (request) => sendLocally(home, request, token) };
  }

  const { tunnel, ca } = options;
  const base = parseAddress(address);
  const token = tidyToken(options.token ?? tokenVariableFor(base, env));
  let signer: Promise<Signer> | undefined;
  return {
    local: false,
    hasToken: token !== undefined,
    leadsHome: () => !tunnel && isHomeScheduler(base, token, home),
    async send(request) {
      const url = locate(base, request.path);
      const bearer = token ?? (tunnel ? undefined : tokenFor(base, home));
      const sendWith = async (headers: Headers) => exchange(url, request, headers, { agent: await tunnel, ca });
      if (bearer) return sendWith({ ...request.headers, authorization: `Bearer ${bearer}` });
      const region = regionOf(base, env);
      signer ??= import("./sign.ts").then(({ createSigner }) => createSigner(region));
      return sendWith(await (await signer)(request.method, url, request.headers ?? {}, request.body));
    },
  };
}

/** The file is read for each request, because a restarted scheduler has a new port and token. */
async function sendLocally(home: string, request: RawRequest, token?: string): Promise<RawResponse> {
  const absent = (cause?: unknown) =>
    new SlotwiseError(
      `no scheduler is running in ${home}.\nStart one with \`slotwise serve --detach\`, or name another with --context or --url.`,
      "unreachable",
      { cause },
    );
  const server = readServerFile(home);
  if (!server) throw absent();
  const headers = { ...request.headers, authorization: `Bearer ${token ?? server.token}` };
  return exchange(locate(new URL(server.url), request.path), request, headers).catch((error: SlotwiseError) => {
    throw (error.cause as NodeJS.ErrnoException).code === "ECONNREFUSED" ? absent(error.cause) : error;
  });
}

export function parseAddress(address: string): URL {
  const url = URL.canParse(address.trim()) ? new URL(address.trim()) : undefined;
  if (url && isSecure(url)) return url;
  const expected = "https://ID.execute-api.REGION.amazonaws.com or http://127.0.0.1:PORT";
  const shown = quote(address.replace(/(?<=\/\/).*@|(?<=[?#]).*/gs, "…"));
  const advice =
    url?.protocol === "http:" ? ". For another machine, use https://, or `slotwise context add --ssh`." : "";
  throw new SlotwiseError(`the scheduler's URL must look like ${expected}, not ${shown}${advice}`, "refused");
}

function isHomeScheduler(base: URL, token: string | undefined, home: string): boolean {
  try {
    const own = tokenFor(base, home);
    return own !== undefined && (!token || token === own);
  } catch {
    // With a token, the home folder need not be readable.
    return false;
  }
}

/** The local token goes only to the very address that it was written with. */
function tokenFor(base: URL, home: string): string | undefined {
  const server = isLoopback(base) ? readServerFile(home) : undefined;
  return server && new URL(server.url).origin === base.origin ? server.token : undefined;
}

function regionOf(base: URL, env: Variables): string {
  const region = regionIn(base) || env.AWS_REGION || env.AWS_DEFAULT_REGION;
  if (region) return region;
  const token = env.SLOTWISE_TOKEN?.trim()
    ? "SLOTWISE_URL to that address, as SLOTWISE_TOKEN goes to no other"
    : "SLOTWISE_TOKEN to your token, or to the one in its server.json";
  const advice = isLoopback(base) ? token : `${token.split(",")[0]}, or on AWS set AWS_REGION to its Region`;
  throw new SlotwiseError(`cannot sign in to ${base.origin}: set ${advice}`, "refused");
}

function locate(base: URL, path: string): URL {
  if (!path.startsWith("/")) throw new SlotwiseError(`a path starts with "/", unlike ${quote(path)}`, "refused");
  return urlUnder(base, path);
}

// `node:http` rather than `fetch`, which takes longer to load than a whole local request.
async function exchange(
  url: URL,
  { method, body }: RawRequest,
  headers: Headers,
  route: { agent?: Agent; ca?: string } = {},
): Promise<RawResponse> {
  const open = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
  try {
    const request = open(url, { method, headers, ...route, timeout: SILENCE_MILLISECONDS });
    request.on("timeout", () => request.destroy(new Error("it did not answer in time")));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject).end(body);
    });
    // A refusal can come before all of the body is sent. A write that fails after it must not end the process.
    if (!request.writableFinished) response.socket.on("error", () => undefined);
    const chunks: Buffer[] = [];
    for await (const chunk of response) chunks.push(chunk);
    if (!request.writableFinished) request.destroy();
    return { status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks) };
  } catch (cause) {
    const why = tlsFault(cause) || messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    throw new SlotwiseError(`cannot reach the scheduler at ${url.origin}: ${why}`, "unreachable", { cause });
  }
}
