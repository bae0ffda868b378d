import { isEnded } from "../../../shared/contract/schema/status.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import { rootOf } from "../../../shared/rules/runs/id.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { attemptOf, type SimulatedJob } from "../job.ts";
import { inputOf, namesOf } from "../step-names.ts";
import { isResultsSeed } from "../world.ts";
import type { Check, Scene } from "./check.ts";
import { checkNotLate } from "./lateness.ts";
import { PATIENCE, SETTLING, StepValues } from "./step-values.ts";

function lacksValue({ status, reason }: Run): boolean {
  return status === "failed" && (reason ?? "").includes("has no value");
}

/**
 * A step starts, is skipped or fails for a missing value as its parents' current generation says, and gets their values.
 * While a rerun spreads it may be otherwise, and then the step has to be decided again before all comes to rest.
 */
export function decisions(scene: Scene): Check {
  const { world, records, batch, logs, beginnings } = scene;
  if (!isResultsSeed(world.seed)) return {};
  const values = new StepValues(scene);
  /** By attempt. */
  const allowedInputs = new Map<string, string[]>();
  const undecidedSince = new Map<string, number>();

  const isSpreading = ({ id, after }: Run): boolean => {
    const roots = [id, ...after].map(rootOf);
    return [...records.entries.values()].some((entry) => entry.invalidating && roots.includes(rootOf(entry.id)));
  };
  /** The simulation's conditions are `NAME > NUMBER` and `NAME == "TEXT"`. */
  const answersOf = (run: Run): boolean[] => {
    const [name, operator, operand = ""] = run.given.when?.split(" ") ?? [];
    if (name === undefined) return [true];
    const known = values.possible(run, name).filter((value) => value !== undefined);
    return known.map((value) => (operator === ">" ? Number(value) > Number(operand) : `"${value}"` === operand));
  };
  const bypassedParentOf = ({ after, given }: Run): string | undefined =>
    after.find((id) => !given.always && records.entries.has(id) && records.runsOf(id).every((run) => run.bypassed));
  const inputsOf = (run: Run, name: string): string[] =>
    values.possible(run, name).flatMap((value) => (value === undefined ? [] : String(value)));

  function checkStart(run: Run): void {
    const parent = bypassedParentOf(run);
    if (parent) world.fail(`condition: run ${run.id} started after ${parent}, which was bypassed`);
    if (!answersOf(run).includes(true))
      world.fail(`condition: run ${run.id} started, although ${run.given.when} does not hold`);
  }

  function checkInput(job: SimulatedJob, allowed: string[]): void {
    if (!allowed.includes(job.env.INPUT ?? ""))
      world.fail(`values: ${attemptOf(job)} got ${job.env.INPUT}, not ${allowed.join(" or ") || "a missing value"}`);
  }

  /** Of a step that ended without a job. */
  function checkEnd(run: Run): void {
    const mayHaveBeenCleaned = run.after.some((id) => !records.entries.has(id));
    if (run.bypassed && !answersOf(run).includes(false) && !bypassedParentOf(run) && !mayHaveBeenCleaned)
      world.fail(`condition: run ${run.id} was skipped without cause`);
    if (lacksValue(run)) checkMissing(run, namesOf(run).find((name) => run.reason?.startsWith(`${name} `)) ?? "");
  }

  function checkMissing(run: Run, name: string): void {
    if (!values.possible(run, name, PATIENCE).includes(undefined))
      world.fail(`missing value: run ${run.id} failed, although it is not so that ${run.reason}`);
    const { id = "", status, bypassed, endedAt = 0 } = values.sourceOf(run, name) ?? {};
    const hasPrinted = logs.linesOf(id).some(({ job }) => beginnings.counts(job) && !job.wasHidden);
    if (hasPrinted && !bypassed && status !== "upstream-failed" && (run.endedAt ?? 0) < endedAt + PATIENCE)
      world.fail(`missing value: run ${run.id} did not wait for ${name}`);
  }

  return {
    granted(run) {
      if (isSpreading(run)) return;
      if (run.given.when) world.count("conditions that held");
      checkStart(run);
      const name = inputOf(run);
      if (name) allowedInputs.set(`${run.id} attempt ${run.attempts.at(-1)?.number}`, inputsOf(run, name));
    },
    jobSubmitted(job) {
      const allowed = allowedInputs.get(attemptOf(job));
      if (!allowed) return;
      world.count("step values compared");
      checkInput(job, allowed);
    },
    runWritten(before, run) {
      values.runWritten(before, run);
      const isUndecided = !isEnded(run.status) && namesOf(run).length > 0 && run.inputs === undefined;
      if (!isUndecided || run.cleared < run.after.length) undecidedSince.delete(run.id);
      else if (!undecidedSince.has(run.id)) undecidedSince.set(run.id, world.clock.now());

      if (!isEnded(run.status) || (before?.status === run.status && before.generation === run.generation)) return;
      if (run.bypassed) world.count("steps bypassed");
      if (lacksValue(run)) world.count("missing values");
      const isOrphan = run.reason?.includes("no longer exists");
      if (run.given.always && (run.endedBy === "fail-fast" || (run.status === "upstream-failed" && !isOrphan)))
        world.fail(`always: run ${run.id} did not run, since ${run.reason}`);
      if ((run.bypassed || lacksValue(run)) && !isSpreading(run)) checkEnd(run);
    },
    everySecond() {
      for (const [id, since] of undecidedSince) {
        const run = records.run(id);
        if (!run) continue;
        const ends = namesOf(run).map((name) => {
          const wait = values.possible(run, name).includes(undefined) ? PATIENCE : SETTLING;
          return (values.sourceOf(run, name)?.endedAt ?? Infinity) + wait;
        });
        // It looks again after a tenth of the time that it has waited.
        const pause = Math.max(3 * SECOND, (world.clock.now() - since) / 10);
        checkNotLate(world, run, "the decision", Math.max(since, ...ends) + pause);
      }
    },
    settled() {
      for (const run of records.runs()) {
        checkEnd(run);
        if (run.status !== "succeeded") continue;
        checkStart(run);
        const name = inputOf(run);
        if (name) for (const job of batch.jobsOf(run)) checkInput(job, inputsOf(run, name));
      }
    },
  };
}
