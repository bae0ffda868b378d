import type { Party, Spec } from "../../contract/schema/spec.ts";
import { stepValuesIn } from "./templates.ts";

/** With spaces, capitals or `step.`, as well as rightly. */
const LOOSELY = /\{\{ {0,4}steps?\.([\w-]{1,64})(\.[^{}]{1,300})\}\}/gi;
const SHELL = /(^|\/)(ba|da|z|k|a)?sh$/;

/** Where a pipeline's `{{steps.…}}` would not be filled, or would be read as code. */
export function* stepValueWarnings(pipeline: Spec): Generator<string> {
  const { steps } = pipeline;
  if (!steps) return;
  const named = (text: string): [typed: string, meant: string][] =>
    [...text.matchAll(LOOSELY)]
      .filter(([, step = ""]) => Object.hasOwn(steps, step))
      .map(([typed, step, rest = ""]) => [typed, `{{steps.${step}${rest.trimEnd()}}}`]);
  const jobs = [pipeline, ...Object.values(steps)].flatMap((each): Party[] => [
    each,
    ...Object.values(each.parties ?? {}),
  ]);
  for (const { command = [], shell = "", setup = "", env = {}, cwd = "" } of jobs) {
    for (const [typed, meant] of [...command, ...Object.values(env)].flatMap((text) => named(text ?? "")))
      if (typed !== meant) yield `${typed} is not filled; write ${meant}`;
    for (const [typed, meant] of named(`${setup}\n${shell}`))
      yield `${typed} is not filled in a shell line; ${byVariable(meant)}`;
    for (const [typed] of named(cwd)) yield `${typed} is not filled in \`cwd\`, only in arguments and variables`;
    for (const name of stepValuesIn(scriptOf(command)))
      yield `${command[0]} would run the value of {{${name}}} as code; ${byVariable(`{{${name}}}`)}`;
  }
  for (const { params = {}, sweep = {}, sample = {}, trials = [] } of [pipeline, ...Object.values(steps)]) {
    for (const [field, maps] of Object.entries({ params: [params], sweep: [sweep], sample: [sample], trials })) {
      for (const [typed] of maps.flatMap((map) => Object.values<string | string[]>(map).flat()).flatMap(named))
        yield `${typed} is not filled in \`${field}\`, only in arguments and variables`;
    }
  }
}

function byVariable(placeholder: string): string {
  return `set \`env: { VALUE: "${placeholder}" }\` and write "$VALUE" there`;
}

/** The script of `sh -c SCRIPT`. */
function scriptOf([program = "", ...rest]: string[]): string {
  const flag = SHELL.test(program) ? rest.findIndex((argument) => /^-[a-z]*c$/.test(argument)) : -1;
  return flag < 0 ? "" : (rest[flag + 1] ?? "");
}
