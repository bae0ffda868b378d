import type { APIGatewayProxyEventV2WithIAMAuthorizer } from "aws-lambda";
import type { Route } from "../../shared/contract/api/route.ts";
import { type RouteName, routes } from "../../shared/contract/api/routes.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { messageOf, quote, Refusal } from "../../shared/contract/errors.ts";
import { parse } from "../../shared/contract/schema/parse.ts";
import { TOKEN } from "../../shared/contract/token.ts";
import { requireRole } from "../../shared/rules/people/access.ts";
import type { Credentials, Principal } from "../../shared/rules/people/principal.ts";
import type { Caller } from "./operation.ts";

/** Only the local gateway fills in `local`. API Gateway makes the context, and no request can add to it. */
export type ApiEvent = APIGatewayProxyEventV2WithIAMAuthorizer & {
  requestContext: { authorizer?: { local?: Credentials } };
};

export function credentialsOf({ requestContext: { authorizer } }: ApiEvent): Credentials {
  return authorizer?.local ?? { arn: authorizer?.iam?.userArn };
}

export interface ApiRequest extends Caller {
  params?: unknown;
  query?: unknown;
  body?: unknown;
}

const patterns = Object.entries<Route>(routes).map(([name, route]) => ({
  name: name as RouteName,
  route,
  pattern: new RegExp(`^${route.path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}/?$`),
}));

function matchesOf(event: ApiEvent) {
  const onPath = patterns.filter(({ pattern }) => pattern.test(event.rawPath));
  // A fixed word wins over a parameter in the same place.
  const [match] = onPath
    .filter(({ route }) => route.method === event.requestContext.http.method)
    .sort((a, b) => Number(a.route.path.includes("{")) - Number(b.route.path.includes("{")));
  return { onPath, match };
}

export function isForPeers(event: ApiEvent): boolean {
  return matchesOf(event).match?.route.permission === "peer";
}

/** Finds the route that an event is for, checks that the principal may call it, and validates the event. */
export function readRequest(
  event: ApiEvent,
  principal: Principal,
): { name: RouteName; route: Route; request: ApiRequest } {
  refuseTokens(event.rawPath, event.rawQueryString);
  const { method } = event.requestContext.http;
  const { onPath, match } = matchesOf(event);
  if (!match) {
    const others =
      onPath.length > 0 ? ` It takes ${[...new Set(onPath.map(({ route }) => route.method))].join(", ")}.` : "";
    throw new Refusal(`there is no route ${method} ${quote(event.rawPath)}.${others}`, "not-found");
  }
  const { name, route, pattern } = match;
  requireRole(principal, route.permission);
  const params = Object.entries(pattern.exec(event.rawPath)?.groups ?? {}).map(([key, value]) => [key, decode(value)]);
  const key = event.headers["idempotency-key"];
  if (key !== undefined && (key === "" || key.length > 1024))
    throw new Refusal("Idempotency-Key: expected 1 to 1024 characters");
  const request = {
    params: route.params && parse(route.params, Object.fromEntries(params)),
    query: route.query && parse(route.query, queryOf(event.rawQueryString)),
    body: route.body && parse(route.body, bodyOf(event)),
    principal,
    key,
  };
  return { name, route, request };
}

/** Before anything can store one, or quote it in a refusal. */
function refuseTokens(...texts: string[]): void {
  if (!texts.some((text) => TOKEN.test(text))) return;
  throw new Refusal(
    "the request contains a Slotwise token, which every viewer could then read. " +
      "Leave it out, or give a job the file that holds it: `--secret NAME=file:/PATH`.",
  );
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new Refusal(`${quote(segment)} in the path is not valid percent-encoding`);
  }
}

/** A repeated key gives a list. */
function queryOf(rawQueryString: string): Record<string, string | string[]> {
  const query = new URLSearchParams(rawQueryString);
  return Object.fromEntries(
    [...new Set(query.keys())].map((key) => {
      const values = query.getAll(key);
      return [key, values.length > 1 ? values : (values[0] ?? "")];
    }),
  );
}

function bodyOf({ body = "", isBase64Encoded }: ApiEvent): unknown {
  const bytes = Buffer.from(body, isBase64Encoded ? "base64" : "utf8");
  if (bytes.length > bounds.bodyBytes) {
    throw new Refusal(`the body has ${bytes.length} bytes, over the size limit of ${bounds.bodyBytes}`, "too-large");
  }
  refuseTokens(bytes.toString("latin1"));
  try {
    // TextDecoder also drops a byte order mark.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new Refusal(`the body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
