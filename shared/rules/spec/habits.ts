import type { Spec } from "../../contract/schema/spec.ts";
import { bashHint, builtinHint } from "./shell-habits.ts";
import { stepValueWarnings } from "./step-habits.ts";
import { sweepWarning } from "./sweep-habits.ts";
import { paramVariable, placeholdersIn } from "./templates.ts";

const BRACES = /\{\{ {0,4}([\w./-]{1,200}) {0,4}\}\}/g;
const MOST_WARNINGS = 20;

/** What a spec takes literally, though it was likely meant as another tool would read it. Each gives the right form. */
export function habitWarnings(spec: Spec): string[] {
  const warnings = new Set<string>();
  for (const warning of allWarnings(spec)) {
    if (warning !== undefined && warnings.add(warning).size === MOST_WARNINGS) break;
  }
  return [...warnings];
}

function* allWarnings(spec: Spec): Generator<string | undefined> {
  yield* warningsOf(spec, () => false);
  yield* stepValueWarnings(spec);
}

type IsParam = (name: string) => boolean;

function* warningsOf(spec: Spec, above: IsParam): Generator<string | undefined> {
  const { command = [], shell = "", setup = "", env = {}, params = {}, sweep = {}, steps = {}, parties = {} } = spec;
  const names = new Set([params, sweep, spec.sample ?? {}, ...(spec.trials ?? [])].flatMap((map) => Object.keys(map)));
  const isParam: IsParam = (name) => names.has(name) || above(name);
  for (const [name, values] of Object.entries(sweep)) yield sweepWarning(name, values);
  for (const text of [...command, ...Object.values(env)]) {
    for (const [typed, meant] of nearMisses(text ?? "", isParam)) yield `${typed} is not filled; write {{${meant}}}`;
  }
  for (const { placeholder, variable } of placeholdersIn(`${setup}\n${shell}`)) yield inShell(placeholder, variable);
  for (const [typed, meant] of nearMisses(shell, isParam)) {
    yield inShell(
      typed,
      meant.startsWith("param.") ? paramVariable(meant.slice(6)) : `SLOTWISE_${meant.toUpperCase()}`,
    );
  }
  yield bashHint(shell) ?? builtinHint(command[0] ?? "");
  for (const [name, value] of Object.entries(env)) {
    if (name.endsWith("PATH") && value?.split(":").some((part) => part === `$${name}` || part === `\${${name}}`)) {
      yield `env.${name}: $${name} is not expanded here. Let your shell do it: --env "${name}=DIR:$${name}"`;
    }
  }
  for (const part of [...Object.values(steps), ...Object.values(parties)]) yield* warningsOf(part, isParam);
}

function inShell(placeholder: string, variable: string): string {
  return `${placeholder} is not filled in a shell line; write "$${variable}" there`;
}

/** Braces around a name that this run has a value for. Any others are taken to be another program's template. */
function* nearMisses(text: string, isParam: IsParam): Generator<[typed: string, meant: string]> {
  for (const [typed, inner = ""] of text.matchAll(BRACES)) {
    if (placeholdersIn(typed).length > 0) continue;
    const param = [inner, inner.replace(/^(params?|parameters?|sweep|matrix)\./i, "")].find(isParam);
    if (param !== undefined) yield [typed, `param.${param}`];
    else if (/^(index|seed|slot)$/i.test(inner)) yield [typed, inner.toLowerCase()];
  }
}
