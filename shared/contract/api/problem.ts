import { STATUS_CODES } from "node:http";
import type { Problem } from "./route.ts";

export const PROBLEM_TYPE = "application/problem+json";

export function problemBody(status: number, detail: string, type = "about:blank"): Problem {
  return { type, title: STATUS_CODES[status] ?? "", status, detail };
}
