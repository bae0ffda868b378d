import { type Attempt, hasSentHere } from "./run.ts";

/**
 * Where a fresh rerun puts the old folder. It is outside the submission's, where a later step's `*` would find it.
 * An attempt that sent no job shares the path with the next, or its late call would take the next one's files.
 */
export function setAsidePath(
  { id, attempts = [] }: { id: string; attempts?: Attempt[] },
  beforeAttempt: number,
): string {
  const jobless = new Set(attempts.filter((attempt) => !hasSentHere(attempt)).map(({ number }) => number));
  let first = beforeAttempt;
  while (first > 2 && jobless.has(first - 1)) first--;
  return `set-aside/${id}/before-attempt-${first}`;
}
