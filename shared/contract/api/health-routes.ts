import * as z from "zod";
import type { Route } from "./route.ts";

export const findingView = z.object({
  check: z.string().describe("What was looked at, such as `quotas`. One check may make several findings."),
  status: z
    .enum(["ok", "warning", "problem", "unknown"])
    .describe("A `problem` needs mending, and a `warning` may be intended. `unknown`: the check could not be made."),
  summary: z.string(),
  mend: z.string().nullable().describe("What to do about it; null if it is `ok`."),
});
export type Finding = z.output<typeof findingView>;

export const healthView = z.object({
  findings: z.array(findingView),
  gpus: z.array(z.number()).nullable().describe("MiB of each GPU that a local scheduler hands out; null on AWS."),
});
export type HealthView = z.output<typeof healthView>;

export const healthRoutes = {
  getHealth: {
    method: "GET",
    path: "/v1/health",
    summary: "Look for what keeps runs from starting. It answers 200 whatever it finds",
    permission: "viewer",
    response: healthView,
  },
  getOpenApi: {
    method: "GET",
    path: "/v1/openapi.json",
    summary: "Describe this API in OpenAPI 3.1",
    permission: "viewer",
    response: z.record(z.string(), z.unknown()),
  },
} as const satisfies Record<string, Route>;
