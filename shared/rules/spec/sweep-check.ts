import { quote, Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { counted } from "../../contract/units.ts";
import { isSampled, isSeeded, isSweep, runsNeeded, sweepSize } from "./sweep.ts";
import { placeholdersIn } from "./templates.ts";

/** Refuses what is wrong with a sweep as a whole, which the check of its largest run cannot see. */
export function checkSweep(spec: Spec): void {
  checkSources(spec);
  checkTrials(spec);
  const needed = runsNeeded(spec);
  if (needed === undefined) return;
  if (!isSweep(spec)) throw new Refusal("minSucceeded: it counts the runs of a sweep, and this is one run");
  const size = sweepSize(spec);
  if (needed > size) throw new Refusal(`minSucceeded: ${needed} is more than the sweep's ${counted(size, "run")}`);
}

/** Between layers the later one has won, so what is left was said twice at once. */
function checkSources({ params = {}, sweep = {}, sample = {}, trials = [] }: Spec): void {
  const tried = Object.fromEntries(trials.flatMap((trial) => Object.entries(trial)));
  const fields = { params, sweep, sample, trials: tried };
  const rivals = [
    ["sample", "params"],
    ["sample", "sweep"],
    ["sample", "trials"],
    ["sweep", "trials"],
  ] as const;
  for (const [one, other] of rivals) {
    const twice = Object.keys(fields[one]).find((name) => Object.hasOwn(fields[other], name));
    if (twice !== undefined)
      throw new Refusal(`${one}: ${quote(twice)} is also in \`${other}\`. Give it in one of them.`);
  }
}

function checkTrials({ trials, params = {}, command, env, parties }: Spec): void {
  if (!trials) return;
  const tried = new Set(trials.flatMap((trial) => Object.keys(trial)));
  const jobs = [{ command, env }, ...Object.values(parties ?? {})] as Spec[];
  const texts = jobs.flatMap((job) => [job.command, job.env, job.params].flatMap((part) => Object.values(part ?? {})));
  const used = new Set(texts.flatMap((text) => placeholdersIn(text ?? "").map(({ placeholder }) => placeholder)));
  for (const name of tried) {
    if (!used.has(`{{param.${name}}}`) || Object.hasOwn(params, name)) continue;
    const lacking = trials.findIndex((trial) => !Object.hasOwn(trial, name));
    if (lacking < 0) continue;
    throw new Refusal(`trials[${lacking}]: {{param.${name}}} has no value. Give it here, or a default in \`params\`.`);
  }
}

export function sweepWarnings(spec: Spec): string[] {
  const { count = 1, command = [], env = {}, name } = spec;
  if (isSampled(spec)) {
    const isSingle = spec.count === undefined && sweepSize(spec) === 1;
    return isSingle ? ["`sample` draws once for each run, and this is one run; `--count N` makes more"] : [];
  }
  const usesIndex = JSON.stringify([command, env, spec.shell]).match(/\{\{index\}\}|SLOTWISE_INDEX/);
  if (count < 2 || isSeeded(spec) || (usesIndex && spec.index === undefined)) return [];
  return [
    `${count} runs${name ? ` of ${quote(name)}` : ""} get the same arguments and no seed; \`--seed\` gives each its own`,
  ];
}
