import type { IncomingMessage } from "node:http";
import type { RawResponse, Transport } from "../../client/index.ts";
import { BODY_TOO_LARGE, readBody } from "../../local/loopback.ts";
import { PROBLEM_TYPE } from "../../shared/contract/api/problem.ts";
import { messageOf } from "../../shared/contract/errors.ts";
import { problem, type Reply } from "./reply.ts";

/** Sends a request of the page on to the scheduler. No header of either side is passed on as it came. */
export async function forward(transport: Transport, request: IncomingMessage, path: string): Promise<Reply> {
  const body = await readBody(request);
  if (!body) return problem(413, BODY_TOO_LARGE);
  const content = body.length > 0 && { body, headers: { "content-type": "application/json" } };
  return transport.send({ method: request.method ?? "GET", path, ...content }).then(
    (response) => replyOf(response, transport),
    (error: unknown) => problem(502, messageOf(error)),
  );
}

function replyOf({ status, headers, body }: RawResponse, { hasToken }: Transport): Reply {
  if (status < 300) return { status, type: "application/json", body };
  // To the page, 401 means that its own token is wrong.
  const refused = "The scheduler refused the token of `slotwise ui`.";
  if (status === 401 && !hasToken) return problem(502, `${refused} It may be restarting.`);
  if (status === 401) return problem(403, `${refused} It has been replaced or removed: start it again with a new one.`);
  if (headers["content-type"]?.startsWith(PROBLEM_TYPE)) return { status, type: PROBLEM_TYPE, body };
  // AWS can quote the signed request in a refusal, session token and all, so its words stay here.
  const detail =
    status === 403
      ? "AWS refused the request. Your credentials may have expired, or lack the deployment's user policy."
      : `The scheduler's URL answered with HTTP ${status}.`;
  return problem(status < 400 ? 502 : status, detail);
}
