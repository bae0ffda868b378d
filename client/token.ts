import { SlotwiseError } from "./errors.ts";
import type { Variables } from "./home.ts";

/** Whether text has the form of a bearer token (RFC 6750). */
export function isToken(text: string): boolean {
  return /^[\w.~+/-]+=*$/.test(text);
}

/** `SLOTWISE_TOKEN`, unless `SLOTWISE_URL` says that it is another scheduler's. */
export function tokenVariableFor(base: URL, env: Variables): string | undefined {
  const itsUrl = env.SLOTWISE_URL?.trim();
  return !itsUrl || (URL.canParse(itsUrl) && new URL(itsUrl).origin === base.origin) ? env.SLOTWISE_TOKEN : undefined;
}

/** Without the spaces, line end and byte order mark that `$(cat FILE)` leaves. undefined if that is all. */
export function tidyToken(given: string | undefined): string | undefined {
  const token = given?.trim();
  if (!token || isToken(token)) return token || undefined;
  throw new SlotwiseError("the token has a character that no token has. Check SLOTWISE_TOKEN.", "refused");
}
