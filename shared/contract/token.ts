/** A user's token, or the one in server.json. The prefix lets one be recognised where it does not belong. */
export const TOKEN = /slotwise_(user|server)_[0-9a-f]{48}/;

/** Whether text has the form of a bearer token (RFC 6750). */
export function isToken(text: string): boolean {
  return /^[\w.~+/-]+=*$/.test(text);
}
