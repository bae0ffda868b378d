import { isToken, TOKEN } from "../shared/contract/token.ts";
import { SlotwiseError } from "./errors.ts";
import { readServerFile, type Variables } from "./home.ts";

const FORMAT_1_TOKEN = /^[\w-]{43}$/;

/** `SLOTWISE_TOKEN`, unless `SLOTWISE_URL` says that it is another scheduler's. */
export function tokenVariableFor(base: URL, env: Variables): string | undefined {
  const itsUrl = env.SLOTWISE_URL?.trim();
  return !itsUrl || (URL.canParse(itsUrl) && new URL(itsUrl).origin === base.origin) ? env.SLOTWISE_TOKEN : undefined;
}

/**
 * `SLOTWISE_TOKEN`, for the scheduler of a home folder. Whoever gives a user's token must not act as the admin instead.
 * A token from a `server.json` is left out: it is this folder's own, or else was set for some `--url`.
 */
export function tokenVariableAtHome(home: string, env: Variables): string | undefined {
  const token = env.SLOTWISE_TOKEN?.trim();
  if (!token || TOKEN.exec(token)?.[1] === "server" || FORMAT_1_TOKEN.test(token)) return undefined;
  if (!env.SLOTWISE_URL) return token;
  const server = readServerFile(home);
  return server && tokenVariableFor(new URL(server.url), env);
}

/** Without the spaces, line end and byte order mark that `$(cat FILE)` leaves. undefined if that is all. */
export function tidyToken(given: string | undefined): string | undefined {
  const token = given?.trim();
  if (!token || isToken(token)) return token || undefined;
  throw new SlotwiseError("the token has a character that no token has. Check SLOTWISE_TOKEN.", "refused");
}
