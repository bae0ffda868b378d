import { Chance } from "../../test/simulation/chance.ts";
import type { TraceJob } from "./models.ts";

const JOBS = 100;
const WIDTHS = [1, 1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 8];
const TEAMS = ["a", "a", "a", "a", "a", "b", "b", "b", "c", "d"];

/** Mostly narrow jobs that come in bursts, and keep 8 GPUs busy for about two minutes. */
export function seededTrace(): TraceJob[] {
  const chance = new Chance(1);
  const ofTeams = new Chance(2);
  let submit = 0;
  return Array.from({ length: JOBS }, (_, index) => {
    if (index > 0 && chance.happens(0.5)) submit += chance.spread(200, 8_000) / 1_000;
    const seconds = chance.spread(500, 10_000) / 1_000;
    return {
      submit,
      seconds,
      gpus: chance.pick(WIDTHS),
      timeout: Math.ceil(1.5 * seconds + 1),
      team: ofTeams.pick(TEAMS),
    };
  });
}
