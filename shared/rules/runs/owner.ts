import type { Source } from "./entry-base.ts";

/** Whose a run is. Format 1 stored only the caller: a login, an ARN that ends in the person, or a schedule. */
export function userOf({ user, submittedBy, origin }: Source): string | undefined {
  return user ?? (origin ? undefined : submittedBy?.split("/").at(-1));
}
