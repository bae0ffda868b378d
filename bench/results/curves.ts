import { Chance } from "../../test/simulation/chance.ts";

export const TRIALS = 81;
export const STEPS = 81;

const AT_START = 0.1;
const CEILINGS = [0.5, 0.95] as const;
/** The standard error of an accuracy of 0.5 on 10,000 examples. */
const NOISE = 0.005;
const QUICKEST = 2;

export interface Curve {
  /** At each step from 1, with noise. */
  reported: number[];
  /** At the last step, without. */
  truth: number;
}

/**
 * Accuracies that close in on their ceilings exponentially. A curve's speed says nothing about its ceiling, so they
 * cross, and the more so the greater `spread`, which is the ratio of the quickest speed to the slowest.
 */
export function seededCurves(seed: number, spread: number): Curve[] {
  const { next } = new Chance(seed);
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - next())) * Math.cos(2 * Math.PI * next());
  return Array.from({ length: TRIALS }, () => {
    const ceiling = CEILINGS[0] + (CEILINGS[1] - CEILINGS[0]) * next();
    const timeConstant = QUICKEST * spread ** next();
    const at = (step: number): number => ceiling - (ceiling - AT_START) * Math.exp(-step / timeConstant);
    return {
      reported: Array.from({ length: STEPS }, (_, index) => at(index + 1) + NOISE * normal()),
      truth: at(STEPS),
    };
  });
}
