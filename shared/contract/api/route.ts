import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer } from "../schema/fields.ts";
import type { Permission } from "../schema/role.ts";

/** One HTTP operation. The same schemas validate requests, type the client and make the OpenAPI document. */
export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** `{name}` stands for the path parameter of that name. */
  path: `/v1/${string}`;
  summary: string;
  /** The least role that may call it. A member changes only their own runs, tasks and schedules. */
  permission: Permission;
  /** Leaves it out of the audit trail, as a GET is. */
  changesNothing?: boolean;
  /** Most of its calls are repeats, so its use case lists those that did something. */
  auditsItself?: boolean;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Whether it takes an `Idempotency-Key`, under which it is safe to send again. */
  keyed?: boolean;
  response: z.ZodType;
}

type Part = "params" | "query" | "body";

/** What a caller sends. */
export type RouteInput<R extends Route> = { [P in Part & keyof R]: z.input<R[P]> };
/** What the handler gets, after validation. */
export type RouteRequest<R extends Route> = { [P in Part & keyof R]: z.output<R[P]> };
export type RouteResponse<R extends Route> = z.output<R["response"]>;

export const paging = { cursor: z.string().max(1024).optional(), limit: integer(1, bounds.pageSize).optional() };

/** An RFC 9457 error body. */
export const problem = z.object({ type: z.string(), title: z.string(), status: z.number(), detail: z.string() });
export type Problem = z.output<typeof problem>;
