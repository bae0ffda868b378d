import { stripVTControlCharacters } from "node:util";
import { hostedRoutes, newsRoutes } from "../../contract/api/hosted-routes.ts";
import { problem, type Route, type RouteInput, type RouteResponse } from "../../contract/api/route.ts";
import { uploadRoutes } from "../../contract/api/upload-routes.ts";
import { messageOf } from "../../contract/errors.ts";
import { type PeerAddress, REVOKED_PROBLEM } from "../../contract/schema/peer.ts";
import type { Services } from "../services.ts";

const routes = { ...hostedRoutes, ...newsRoutes, ...uploadRoutes };
type Routes = typeof routes;

/** A request to a peer that did not work. With `silent`, it may have been carried out all the same. */
export class PeerTrouble extends Error {
  override readonly name = "PeerTrouble";
  constructor(
    message: string,
    readonly kind: "silent" | "refused" | "revoked",
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Makes a peer's words fit for one line of a terminal or a log. */
export function asText(words: string): string {
  return stripVTControlCharacters(words)
    .replace(/[\p{Cc}\p{Cf}]+/gu, " ")
    .slice(0, 500);
}

/** Sends one request, once, and checks the answer against its route. It throws only `PeerTrouble`. */
export async function callPeer<Name extends keyof Routes>(
  { peers }: Pick<Services, "peers">,
  peer: PeerAddress,
  name: Name,
  input: RouteInput<Routes[Name]>,
): Promise<RouteResponse<Routes[Name]>> {
  const route: Route = routes[name];
  const { params, query = {}, body } = input as { params?: { key: string }; query?: object; body?: unknown };
  const pairs = Object.entries(query).flatMap(([part, value]): [string, string][] =>
    value === undefined ? [] : [[part, String(value)]],
  );
  const path =
    route.path.replace("{key}", params?.key ?? "") + (pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "");
  const { status, body: text } = await peers
    .send(peer, { method: route.method, path, body: body === undefined ? undefined : JSON.stringify(body) })
    .catch((error: unknown) => Promise.reject(new PeerTrouble(asText(messageOf(error)), "silent")));
  const json = parsed(text);
  if (status !== 200) throw troubleOf(status, json);
  const answer = route.response.safeParse(json);
  if (!answer.success)
    throw new PeerTrouble("its answer is not one that this version of Slotwise knows", "silent", 200);
  return answer.data as RouteResponse<Routes[Name]>;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Only Slotwise's own refusal is one. A proxy's or a gateway's says nothing about the job. */
function troubleOf(status: number, json: unknown): PeerTrouble {
  const { type, detail } = problem.safeParse(json).data ?? {};
  if (detail === undefined) {
    const { message } = (json ?? {}) as { message?: unknown };
    const said = typeof message === "string" ? `: ${message}` : "";
    return new PeerTrouble(asText(`it answered with HTTP status ${status}${said}`), "silent", status);
  }
  const isRefusal = [400, 401, 403, 404, 409, 413].includes(status);
  return new PeerTrouble(
    asText(detail),
    type === REVOKED_PROBLEM ? "revoked" : isRefusal ? "refused" : "silent",
    status,
  );
}
