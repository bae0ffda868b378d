import type { Services } from "./services.ts";

/** How much follow-on work one invocation may still do. What is left over goes to the reconciler. */
export interface Budget {
  /** Takes one unit, which is about one run's worth of table calls. False when there is none left. */
  spend(units?: number): boolean;
  /** Whether this is the reconciler itself, which must not hand work to itself. */
  background: boolean;
}

/** The services, for one invocation. */
export interface Context extends Services {
  budget: Budget;
}

const FOREGROUND_UNITS = 64;

/** For requests, steps and events, which should answer quickly. */
export function foreground(services: Services): Context {
  let left = FOREGROUND_UNITS;
  const spend = (units = 1): boolean => {
    if (units > left) return false;
    left -= units;
    return true;
  };
  return { ...services, budget: { spend, background: false } };
}

export function background(services: Services, milliseconds: number): Context {
  const deadline = services.clock.now() + milliseconds;
  return { ...services, budget: { spend: () => services.clock.now() < deadline, background: true } };
}

/** Letters and digits, with about 100 bits of chance. */
export function randomToken(services: Pick<Services, "random">): string {
  const half = (): string => Math.floor(services.random() * 36 ** 10).toString(36);
  return half().padStart(10, "0") + half().padStart(10, "0");
}
