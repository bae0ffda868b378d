import type { ServerResponse } from "node:http";
import { PROBLEM_TYPE, problemBody } from "../../shared/contract/api/problem.ts";

export interface Reply {
  status: number;
  type: string;
  body: string | Buffer;
}

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser then refuses any attempt to treat text as markup.
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

export function problem(status: number, detail: string): Reply {
  const body = JSON.stringify(problemBody(status, detail));
  return { status, type: PROBLEM_TYPE, body };
}

export function send(response: ServerResponse, { status, type, body }: Reply): void {
  response.writeHead(status, { ...HEADERS, "content-type": type }).end(body);
}
