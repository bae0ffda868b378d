import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { quote } from "../../shared/errors.ts";
import { problem, type Reply } from "./reply.ts";

/** Refuses a name that only resolves to loopback, and a call from another site. */
export function strangerRefusal({ host = "", origin }: IncomingHttpHeaders): Reply | undefined {
  // Any port will do, since an SSH tunnel may change it.
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host)) {
    return problem(403, `Host ${quote(host)} is refused: use 127.0.0.1 or localhost.`);
  }
  if (origin === undefined || origin.toLowerCase() === `http://${host.toLowerCase()}`) return undefined;
  return problem(403, `Origin ${quote(origin)} is refused: other sites may not call the dashboard.`);
}

export function tokenRefusal({ authorization = "" }: IncomingHttpHeaders, token: string): Reply | undefined {
  const [given, wanted] = [Buffer.from(authorization), Buffer.from(`Bearer ${token}`)];
  if (given.length === wanted.length && timingSafeEqual(given, wanted)) return undefined;
  return problem(401, "Open the link that `slotwise ui` printed.");
}
