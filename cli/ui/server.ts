import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import type { Transport } from "../../client/index.ts";
import { cutOffSoon, hasToken, listenOnLoopback, strangerReason } from "../../local/loopback.ts";
import { messageOf } from "../../shared/contract/errors.ts";
import { forward } from "./forward.ts";
import { problem, type Reply, send } from "./reply.ts";

export interface Dashboard {
  url: string;
  /** Signs a browser in. The token is in the fragment, which is never sent, and which the page removes. */
  link: string;
  close(): void;
}

const FILE_TYPES = {
  "index.html": "text/html; charset=utf-8",
  "main.js": "text/javascript; charset=utf-8",
  "main.css": "text/css; charset=utf-8",
  "icon.svg": "image/svg+xml",
};

/** Serves the built page on loopback, and passes its calls under `/v1` on to the scheduler. */
export async function startDashboard(transport: Transport, port = 0): Promise<Dashboard> {
  const token = randomBytes(32).toString("base64url");
  const files = readFiles();

  async function answer(request: IncomingMessage): Promise<Reply> {
    const stranger = strangerReason(request.headers);
    if (stranger) return problem(403, stranger);
    if (!request.url?.startsWith("/")) return problem(400, "A path starts with a slash.");
    // Parsing resolves dot segments, so what is checked is what is sent.
    const { pathname, search } = new URL(`http://localhost${request.url}`);
    if (pathname.startsWith("/v1/")) {
      if (!hasToken(request.headers, token)) return problem(401, "Open the link that `slotwise ui` printed.");
      return forward(transport, request, pathname + search);
    }
    // Any other path is one of the page's own, and the page holds no data.
    const file = request.method === "GET" && (files.get(pathname) ?? files.get("/index.html"));
    return file || problem(404, "Only paths under /v1 are passed on to the scheduler.");
  }

  const server = createServer(async (request, response) => {
    send(response, await answer(request).catch((error: unknown) => problem(500, messageOf(error))));
    cutOffSoon(request);
  });
  const url = await listenOnLoopback(server, port);
  return { url, link: `${url}/#token=${token}`, close: () => server.close().closeAllConnections() };
}

function readFiles(): Map<string, Reply> {
  const { resolve } = createRequire(import.meta.url);
  return new Map(
    Object.entries(FILE_TYPES).map(([name, type]) => [
      `/${name}`,
      { status: 200, type, body: readFileSync(resolve(`#web/${name}`)) },
    ]),
  );
}
