import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { bounds } from "../shared/contract/bounds.ts";
import { quote, Refusal } from "../shared/contract/errors.ts";

// What the local API and the dashboard share as servers on loopback.

/** Why a request is refused, if it came by a name that only resolves to loopback, or from another site. */
export function strangerReason({ host = "", origin }: IncomingHttpHeaders): string | undefined {
  // Any port will do, since an SSH tunnel may change it.
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host)) {
    return `Host ${quote(host)} is refused: use 127.0.0.1 or localhost.`;
  }
  return origin?.toLowerCase() === `http://${host.toLowerCase()}` ? undefined : webPageReason({ origin });
}

export function webPageReason({ origin }: IncomingHttpHeaders): string | undefined {
  return origin === undefined ? undefined : `Origin ${quote(origin)} is refused: other sites may not call Slotwise.`;
}

export function bearerOf({ authorization = "" }: IncomingHttpHeaders): string {
  return /^bearer +(\S+)$/i.exec(authorization)?.[1] ?? "";
}

export function hasToken(headers: IncomingHttpHeaders, token: string): boolean {
  const given = Buffer.from(bearerOf(headers));
  const wanted = Buffer.from(token);
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

/** Gives the server's URL. */
export async function listenOnLoopback(server: Server, port: number): Promise<string> {
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "EADDRINUSE" ? "it is in use" : message;
    throw new Refusal(`cannot listen on port ${port}: ${cause}. --port 0 picks a free one.`, "conflict");
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const BODY_TOO_LARGE = `A request body may have at most ${bounds.bodyBytes.toLocaleString("en-US")} bytes.`;

export function announcesTooMuch(headers: IncomingHttpHeaders): boolean {
  return Number(headers["content-length"]) > bounds.bodyBytes;
}

/** Undefined as soon as it is too long. */
export async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  if (announcesTooMuch(request.headers)) return undefined;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", reject).on("end", () => resolve(Buffer.concat(chunks)));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > bounds.bodyBytes) resolve(undefined);
      else chunks.push(chunk);
    });
  });
}

/** After an early answer, the sender gets a moment to read it, and cannot keep the server reading for long. */
export function cutOffSoon(request: IncomingMessage): void {
  if (!request.complete) setTimeout(() => request.complete || request.destroy(), 2_000).unref();
}
