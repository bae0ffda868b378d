import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal, suggestion, unknownName } from "../../contract/errors.ts";
import { isResultName } from "../../contract/schema/goal.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Settings } from "../../contract/settings.ts";
import { within } from "../spec/check.ts";
import { NO_OUTPUTS } from "../spec/folders.ts";
import { stepSpec } from "../spec/steps.ts";
import { isSweep, largestMember } from "../spec/sweep.ts";
import { checkCondition, pathsIn } from "./condition.ts";
import { inputNamesOf, nameOfReference, needsDecision, partsOf, type Reference, referenceOf } from "./reference.ts";

/** What later steps may ask of a step. */
interface Outline {
  spec: Spec;
  params: string[];
  /** Its own bit, and those of all the steps that it comes after, directly or not. */
  bit: bigint;
  ancestors: bigint;
}

interface Scope {
  settings: Settings;
  outlines: Map<string, Outline>;
  own: Outline;
}

/** Refuses a `when` or a `{{steps.…}}` that could never have a value. `steps` are in order, parents first. */
export function checkDecisions(settings: Settings, submission: Spec, steps: string[]): void {
  if (submission.when !== undefined) throw new Refusal("when: only a step of a pipeline has it. Give `steps`.");
  if (![submission, ...Object.values(submission.steps ?? {})].some(needsDecision)) return;
  const outlines = new Map<string, Outline>();
  for (const [position, step] of steps.entries()) {
    const spec = stepSpec(submission, step);
    const parents = (spec.after ?? []).flatMap((parent) => outlines.get(parent) ?? []);
    outlines.set(step, {
      spec,
      params: Object.keys((isSweep(spec) ? largestMember(spec) : spec).params ?? {}),
      bit: 1n << BigInt(position),
      ancestors: parents.reduce((all, { bit, ancestors }) => all | bit | ancestors, 0n),
    });
  }
  for (const [step, own] of outlines) {
    const scope = { settings, outlines, own };
    within(`steps.${step}.when`, () => checkWhen(scope));
    within(`steps.${step}`, () => checkInputs(scope));
  }
}

function checkInputs(scope: Scope): void {
  const names = inputNamesOf(scope.own.spec);
  if (names.length > bounds.inputsPerStep)
    throw new Refusal(`it takes ${names.length} values from other steps, and the most is ${bounds.inputsPerStep}`);
  for (const name of names) within(`{{${name}}}`, () => checkReference(scope, referenceOf(name), false));
}

function checkWhen(scope: Scope): void {
  const { when } = scope.own.spec;
  if (when === undefined) return;
  const dashed = [...when.matchAll(/\bsteps\.(\w+-[\w-]*)/g)].find(([, step = ""]) => scope.outlines.has(step));
  if (dashed) throw new Refusal(`the - in ${dashed[0]} would subtract. Write steps["${dashed[1]}"].`);
  if (/["']\$?\{\{ *(steps|params?)\./.test(when))
    throw new Refusal("braces are not filled here. Name the value without them and without quotes.");
  const paths = pathsIn(when);
  // Before the types, whose message for an unknown field would not list the known ones.
  for (const [, ...reference] of paths.filter(([variable]) => variable === "steps")) {
    if (reference.length === 0) throw new Refusal('name the step, as in steps.NAME or steps["NAME"]');
    within(nameOfReference(reference), () => checkReference(scope, reference, true));
  }
  const own = paths.flatMap(([variable, ...name]) => (variable === "params" ? [name] : []));
  const dotted = own.find((name) => name.length > 1);
  if (dotted) throw new Refusal(`write a name with dots in brackets: params[${quote(dotted.join("."))}]`);
  checkCondition(when);
  // One that asks which parameters there are may name those that are not.
  if (own.some((name) => name.length === 0) || /\bhas\s*\(\s*params\b/.test(when)) return;
  for (const [param = ""] of own) checkParam(scope.own, param);
}

function checkParam({ params }: Outline, param: string): void {
  if (!params.includes(param)) throw unknownName("parameter", param, params);
}

const OF_A_RUN = ["id", "outputDir", "results", "params"];

/** A condition may take all `results` or `params`, to look into them. */
function checkReference({ settings, outlines, own }: Scope, reference: Reference, takesMaps: boolean): void {
  const { step, isOfBest, field = "", key } = partsOf(reference);
  const source = outlines.get(step);
  if (!source) throw unknownName("step", step, [...outlines.keys()]);
  if (source === own) throw new Refusal("a step cannot take a value from itself");
  if (!(own.ancestors & source.bit)) throw new Refusal(`this step does not come after ${step}. Add that to \`after\`.`);

  const isMap = field === "results" || field === "params";
  const ofSweep = isSweep(source.spec);
  if (isOfBest && !ofSweep) throw new Refusal(`${step} is no sweep, so it has no best run. Leave out \`.best\`.`);
  if (isMap && ofSweep && !isOfBest)
    throw new Refusal(`${step} is a sweep, whose runs each have their own. Write steps.${step}.best.${field}.`);
  if (isOfBest && source.spec.goal === undefined)
    throw new Refusal(`${step} has no \`goal\`, so none of its runs is best. Give it one, such as max:acc.`);

  const fields = isOfBest ? OF_A_RUN : ofSweep ? ["id", "status", "outputDir", "best"] : ["status", ...OF_A_RUN];
  if (!fields.includes(field))
    throw new Refusal(
      `expected one of ${fields.join(", ")} after ${isOfBest ? "best" : step}.${suggestion(field, fields)}`,
    );
  if (!isMap && key !== undefined) throw new Refusal(`${field} is text, and has no ${quote(key)}`);
  if (field === "outputDir" && !settings.outputs) throw new Refusal(NO_OUTPUTS);
  if (field === "outputDir" && source.spec.at !== undefined)
    throw new Refusal(`${step} runs at the peer ${source.spec.at}, and its output folder is there`);
  if (!isMap) return;

  const name = reference.slice(isOfBest ? 3 : 2).join(".");
  if (key === undefined && !takesMaps) throw new Refusal(`name one, as in ${nameOfReference(reference)}.NAME`);
  if (key === undefined) return;
  if (name !== key) throw new Refusal(`write a name with dots in brackets: ${field}[${quote(name)}]`);
  if (field === "params") checkParam(source, key);
  else if (key === "step" || !isResultName(key)) throw new Refusal(`no result can have the name ${quote(key)}`);
}

/** What an edit may not do, since only a submit knows the other steps. */
export function checkNoNewInputs(before: Spec, after: Spec): void {
  const known = inputNamesOf(before);
  const added = inputNamesOf(after).find((name) => !known.includes(name));
  if (added)
    throw new Refusal(`{{${added}}}: what a step takes from others is fixed at submit. Give the value itself.`);
}
