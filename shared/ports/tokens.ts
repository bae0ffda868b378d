import { createHash, randomBytes } from "node:crypto";

/** Lets a token be recognised where it does not belong. */
const PREFIX = "slotwise_token_";
const TOKEN = new RegExp(`${PREFIX}[0-9a-f]{48}`);

export function newToken(): string {
  return PREFIX + randomBytes(24).toString("hex");
}

/** 192 random bits need no salt and no slow hash. */
export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("base64url");
}

export function containsToken(text: string): boolean {
  return TOKEN.test(text);
}
