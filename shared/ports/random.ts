import type { Services } from "./services.ts";

/** Letters and digits, with about 100 bits of chance. */
export function randomToken(services: Pick<Services, "random">): string {
  const half = (): string => Math.floor(services.random() * 36 ** 10).toString(36);
  return half().padStart(10, "0") + half().padStart(10, "0");
}
