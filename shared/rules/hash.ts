import { createHash } from "node:crypto";

/** Lower-case hex that depends on a value's content, not on the order of its keys. */
export function hashOf(value: unknown, characters = 32): string {
  const json = JSON.stringify(value, (_key, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
  return createHash("sha256").update(json).digest("hex").slice(0, characters);
}
