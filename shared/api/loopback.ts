import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { quote } from "../errors.ts";

// The checks of a server on loopback, which the local API and the dashboard share.

/** Why a request is refused, if it came by a name that only resolves to loopback, or from another site. */
export function strangerReason({ host = "", origin }: IncomingHttpHeaders): string | undefined {
  // Any port will do, since an SSH tunnel may change it.
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host)) {
    return `Host ${quote(host)} is refused: use 127.0.0.1 or localhost.`;
  }
  if (origin === undefined || origin.toLowerCase() === `http://${host.toLowerCase()}`) return undefined;
  return `Origin ${quote(origin)} is refused: other sites may not call Slotwise.`;
}

export function hasToken({ authorization = "" }: IncomingHttpHeaders, token: string): boolean {
  const given = Buffer.from(/^bearer +(\S+)$/i.exec(authorization)?.[1] ?? "");
  const wanted = Buffer.from(token);
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}
