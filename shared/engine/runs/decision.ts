import { decideStep, referencesOf } from "../../rules/decisions/decision.ts";
import type { Earlier } from "../../rules/decisions/facts.ts";
import { partsOf } from "../../rules/decisions/reference.ts";
import { rootOf } from "../../rules/runs/id.ts";
import type { Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { readTally } from "../sets/tally.ts";
import { readEntries, readRun } from "./store.ts";

/** Reads the steps that a step refers to, and decides it. A rerun of one of them writes to the step, which undoes this. */
export async function readAndDecide(context: Context, run: Run, now: number): Promise<void> {
  const prefix = `${rootOf(run.id)}.`;
  const wanted = referencesOf(run.given).map(partsOf);
  const found = await readEntries(
    context,
    wanted.map(({ step }) => prefix + step),
  );
  const earlier = new Map<string, Earlier>();
  for (const { value: entry } of found) {
    const name = entry.id.slice(prefix.length);
    const needsBest = entry.kind !== "run" && wanted.some(({ step, isOfBest }) => step === name && isOfBest);
    const best = needsBest ? (await readTally(context, entry)).best : undefined;
    earlier.set(name, { entry, best: best && (await readRun(context, `${entry.id}.${best.position}`))?.value });
  }
  decideStep(run, { settings: context.settings, earlier, now });
}
