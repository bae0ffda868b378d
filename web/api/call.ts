import type { RouteInput, RouteResponse } from "../../shared/contract/api/route.ts";
import type { RouteName, Routes } from "../../shared/contract/api/routes.ts";
import type { Role } from "../../shared/contract/schema/role.ts";
import { watchRequest } from "./connection.ts";
import { storedToken } from "./token.ts";

/** Filled in by the build. */
declare const ENDPOINTS: Record<RouteName, { method: string; path: string; permission: Role }>;

/** A peer that is slow to answer these is no sign that the scheduler is. */
const MAY_WAIT_FOR_PEER: RouteName[] = ["getLogs", "listOutputs", "readOutput", "checkPeer"];

export type Input<N extends RouteName> = Partial<RouteInput<Routes[N]>>;
export type Output<N extends RouteName> = RouteResponse<Routes[N]>;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Whether asking again later may work. */
export function mayPass(error: unknown): boolean {
  return error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);
}

/** Whether it is the caller that was refused, rather than what they asked. */
export function isRefused(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.status === 401 || error.status === 403);
}

export function permissionOf(name: RouteName): Role {
  return ENDPOINTS[name].permission;
}

interface Parts {
  params?: Record<string, unknown>;
  query?: Record<string, unknown>;
  body?: unknown;
}

export async function call<N extends RouteName>(name: N, input: Input<N> = {}): Promise<Output<N>> {
  const { params = {}, query = {}, body } = input as Parts;
  const { method, path } = ENDPOINTS[name];
  const search = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  const filled = path.replace(/\{(\w+)\}/g, (_, key: string) => encodeURIComponent(String(params[key])));
  const ended = watchRequest(MAY_WAIT_FOR_PEER.includes(name));
  const response = await fetch(search.length > 0 ? `${filled}?${search.join("&")}` : filled, {
    method,
    headers: { authorization: `Bearer ${storedToken()}` },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch(() => {
    ended(0);
    throw new ApiError("`slotwise ui` does not answer. If it was stopped, start it again and open its new link.", 0);
  });
  const answer = await response.json().catch(() => undefined);
  ended(response.status);
  if (response.ok && answer) return answer;
  throw new ApiError(answer?.detail ?? `The answer (HTTP ${response.status}) is not a scheduler's.`, response.status);
}
