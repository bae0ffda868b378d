import { bounds } from "../../contract/bounds.ts";
import { quote, suggestion } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Settings } from "../../contract/settings.ts";
import { MINUTE, SECOND } from "../../contract/units.ts";
import { goalOf } from "../results/goal.ts";
import { resultsOf } from "../results/reported.ts";
import { isNotFinite } from "../results/value.ts";
import { bypass, stop } from "../runs/decide.ts";
import { rootOf } from "../runs/id.ts";
import type { Run } from "../runs/run.ts";
import { evaluateCondition, type Path, pathsIn } from "./condition.ts";
import { type Earlier, factsOf, hasRun, isFinal, valueAt } from "./facts.ts";
import { inputNamesOf, nameOfReference, partsOf, type Reference, referenceOf } from "./reference.ts";

/** On AWS a step's last reports may come after its end: most within the first of these, and none is awaited past the second. */
const SETTLING = 10 * SECOND;
const PATIENCE = MINUTE;
const SHORTEST_PAUSE = 3 * SECOND;
const LONGEST_PAUSE = MINUTE;
const MOST_LISTED = 12;

type Decision =
  | { inputs: Record<string, string> }
  | { skip: string }
  | { fail: string }
  /** Without `until`, nobody knows how long. */
  | { waitsFor: string; until?: number };

interface World {
  settings: Settings;
  /** By name, the steps that `referencesOf` names. */
  earlier: Map<string, Earlier>;
  now: number;
}

/** All that a step reads of others, in its condition and its placeholders. */
export function referencesOf(step: Spec): Reference[] {
  const paths = step.when === undefined ? [] : pathsIn(step.when);
  const inCondition = paths.flatMap(([variable, ...reference]) => (variable === "steps" ? [reference] : []));
  return [...inCondition, ...inputNamesOf(step).map(referenceOf)];
}

/** The ids of the steps whose values a run takes, and that are not its parents. */
export function distantSourcesOf(run: Run): string[] {
  if (!run.needsDecision) return [];
  const ids = referencesOf(run.given).map((reference) => `${rootOf(run.id)}.${partsOf(reference).step}`);
  return [...new Set(ids)].filter((id) => !run.after.includes(id));
}

/** Decides a step whose parents are cleared: freezes its values, ends it without a job, or notes when to look again. */
export function decideStep(run: Run, world: World): void {
  const { now } = world;
  const decision = decisionOn(run.given, world);
  const { since = now, at = 0 } = run.nextLook ?? {};
  run.nextLook = undefined;
  if ("inputs" in decision) run.inputs = decision.inputs;
  else if ("skip" in decision) bypass(run, decision.skip, now);
  else if ("fail" in decision) stop(run, "failed", decision.fail, now);
  else {
    const pause = Math.min(Math.max(SHORTEST_PAUSE, Math.round((now - since) / 10)), LONGEST_PAUSE);
    // A look that is still to come stands, so that a review which finds nothing new writes nothing.
    run.nextLook = { since, at: at > now ? at : (decision.until ?? now + pause), waitsFor: decision.waitsFor };
  }
}

function decisionOn(step: Spec, world: World): Decision {
  const early = tooEarly(referencesOf(step), world);
  if (early) return early;
  const steps = Object.fromEntries([...world.earlier].map(([name, each]) => [name, factsOf(world.settings, each)]));
  const variables = { steps, params: step.params ?? {} };

  if (step.when !== undefined) {
    const evaluation = evaluateCondition(step.when, variables);
    const quoted = `its condition \`${step.when.replace(/\s*\n\s*/g, " ")}\``;
    const seen = valuesSeen(pathsIn(step.when), variables);
    if ("missing" in evaluation) return withoutValue(evaluation.missing, world);
    if ("fault" in evaluation) return { fail: `${quoted} cannot be decided: ${evaluation.fault}${seen}` };
    if (!evaluation.holds) return { skip: `${quoted} is false${seen}` };
  }

  const inputs: Record<string, string> = {};
  for (const name of inputNamesOf(step)) {
    const path = ["steps", ...referenceOf(name)];
    const text = valueAt(variables, path)?.toString();
    if (text === undefined) return withoutValue(path, world);
    if (text.includes("\0")) return { fail: `${name} has a NUL character, which no process can be given` };
    inputs[name] = text;
  }
  const characters = Object.values(inputs).join("").length;
  if (characters <= bounds.overrideCharacters) return { inputs };
  return { fail: `its values from other steps have ${characters} characters, over ${bounds.overrideCharacters}` };
}

function tooEarly(references: Reference[], world: World): Decision | undefined {
  const live = [...world.earlier.values()].find((each) => !isFinal(each));
  if (live) return { waitsFor: `the end of ${live.entry.id}, whose values it takes` };
  for (const reference of references) {
    const source = world.earlier.get(partsOf(reference).step);
    const until = reportsEnd(reference, world) + SETTLING;
    if (world.now < until) return { waitsFor: `the last reports of ${source?.entry.id}, which can be late`, until };
  }
  return undefined;
}

/** When the jobs ended whose late reports could still change this value. Long ago, if none can. */
function reportsEnd(reference: Reference, { settings, earlier }: World): number {
  const { step, isOfBest, field } = partsOf(reference);
  const entry = earlier.get(step)?.entry;
  const canBeLate = !settings.hostProcesses && (isOfBest || field === "results") && entry && hasRun(entry);
  return (canBeLate ? entry.endedAt : undefined) ?? Number.NEGATIVE_INFINITY;
}

function withoutValue([variable, ...reference]: Path, world: World): Decision {
  if (variable !== "steps") return { fail: `params.${reference.join(".")} has no value: it has no such parameter` };
  const name = nameOfReference(reference);
  const until = Math.min(world.now + SHORTEST_PAUSE, reportsEnd(reference, world) + PATIENCE);
  if (world.now < until) return { waitsFor: `${name}, which may be reported late`, until };
  return { fail: `${name} has no value: ${whyMissing(reference, world.earlier)}` };
}

function whyMissing(reference: Reference, earlier: World["earlier"]): string {
  const { step, isOfBest, field, key = "" } = partsOf(reference);
  const { entry, best } = earlier.get(step) ?? {};
  if (!entry) return `there is no step ${step}`;
  if (field !== "params" && !hasRun(entry)) return `${entry.id} ended as ${entry.status} without running`;
  const run = isOfBest ? best : entry;
  if (!run) {
    const goal = entry.kind === "run" ? undefined : entry.goal;
    return `no run of ${entry.id} succeeded with a finite ${quote(goalOf(goal ?? "").name)}`;
  }
  if (run.kind !== "run" || (field !== "results" && field !== "params")) return `${run.id} has no output folder here`;
  if (field === "params") return `${run.id} has no such parameter`;
  const names = Object.keys(resultsOf(run.reported));
  const listed = names.slice(0, MOST_LISTED).map(quote).join(", ") + (names.length > MOST_LISTED ? ", …" : "");
  const near = suggestion(key, names).replace(/^ Did (.*)$/, " (did $1)");
  const malformed = run.reported?.malformed ? `, and a malformed report (${run.reported.malformed.reason})` : "";
  return `${run.id} reported ${names.length > 0 ? `only ${listed}${near}` : "nothing"}${malformed}`;
}

function valuesSeen(paths: Path[], variables: object): string {
  const seen = paths.flatMap((path) => {
    const value = valueAt(variables, path);
    return value === undefined ? [] : [`${path.join(".")} is ${isNotFinite(value) ? value : quote(value)}`];
  });
  return seen.length > 0 ? `, as ${[...new Set(seen)].slice(0, MOST_LISTED).join(" and ")}` : "";
}
