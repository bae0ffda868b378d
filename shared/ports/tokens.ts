import { createHash, randomBytes } from "node:crypto";

export function newToken(kind: "user" | "server"): string {
  return `slotwise_${kind}_${randomBytes(24).toString("hex")}`;
}

/** 192 random bits need no salt and no slow hash. */
export function hashToken(token: string): string {
  return createHash("sha256").update(token).digest("base64url");
}
