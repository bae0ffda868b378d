import type { Value } from "../../shared/rules/results/value.ts";
import { runOf, type SimulatedJob } from "./job.ts";
import type { World } from "./world.ts";

/** A line with `@slotwise` in it, and what its job meant by it. */
export interface Printout {
  /** Milliseconds after the job's start. */
  after: number;
  text: string;
  step?: number;
  values: Record<string, Value>;
  isMalformed?: boolean;
}

/**
 * What a job with `EPOCHS` prints: `acc` at each epoch, and at last a `model` and a `score`. An optional party has names
 * of its own. Further ranks and nodes print the same names with other values, which must count for nothing.
 */
export function printoutsOf(world: World, job: SimulatedJob, stream: string, duration: number): Printout[] {
  const epochs = Number(job.env.EPOCHS ?? -1);
  if (epochs < 0) return [];
  const chance = world.chanceOf(`${job.name} ${stream.slice(job.id.length)}`);
  const quality = world.chanceOf(`quality of ${runOf(job)}`).next();
  const prefix = job.env.SLOTWISE_PARTY === "b" ? "b_" : "";
  const report = (after: number, step: number | undefined, named: Record<string, Value>): Printout => {
    const values = Object.fromEntries(Object.entries(named).map(([name, value]) => [prefix + name, value]));
    const bar = chance.happens(0.2) ? " 50%|##  |\r" : "";
    return {
      after,
      step,
      values,
      text: `${bar}@slotwise ${JSON.stringify({ step, ...values }).replace('"NaN"', "NaN")}`,
    };
  };
  const accuracy = (): Value =>
    chance.happens(0.03) ? "NaN" : chance.happens(0.1) ? 0.5 : quality + chance.next() / 4;

  // A later attempt may resume from a checkpoint.
  const first = job.env.SLOTWISE_ATTEMPT === "1" ? chance.between(0, 1) : chance.between(1, epochs);
  const steps = Array.from({ length: epochs + 1 - first }, (_, offset) => first + offset);
  const warmUp = chance.happens(0.4) ? 0 : duration / 5;
  const printouts = steps.map((step, offset) =>
    report(warmUp + ((duration - warmUp) * offset) / steps.length, step, { acc: accuracy() }),
  );
  const last = duration - 1;
  if (chance.happens(0.1)) printouts.push({ after: last, text: '@slotwise {"acc": ', values: {}, isMalformed: true });
  if (chance.happens(0.9)) printouts.push(report(last, undefined, { model: `${stream}.pt`, score: chance.next() }));
  return printouts;
}
