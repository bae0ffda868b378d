import type { Services } from "./services.ts";

/** Letters and digits, with about 100 bits of chance. */
export function randomToken(services: Pick<Services, "random">): string {
  const half = (): string => Math.floor(services.random() * 36 ** 10).toString(36);
  return half().padStart(10, "0") + half().padStart(10, "0");
}

/** How often a write that keeps losing is tried. */
export const MOST_TRIES = 12;

/** Waits a random while that grows with each try. */
export function backOff({ clock, random }: Pick<Services, "clock" | "random">, tries: number): Promise<void> {
  return tries < 1 ? Promise.resolve() : clock.sleep(random() * Math.min(2 ** (tries + 1), 500));
}
