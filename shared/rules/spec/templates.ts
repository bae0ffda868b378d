import type { Party } from "../../contract/schema/spec.ts";

export interface TemplateValues {
  index?: number;
  seed?: number;
  slot?: number;
  outputDir?: string;
  params: Record<string, string>;
  /** A decided step's values from earlier steps, by their placeholders' names. */
  inputs?: Record<string, string>;
}

const PLACEHOLDER = /\{\{(index|seed|slot|run\.outputDir|param\.[^{}\s]{1,200}|steps\.[^{}]{0,300}[^{}\s])\}\}/g;

function isOfStep(name: string): boolean {
  return name.startsWith("steps.");
}

function lookUp(name: string, values: TemplateValues): string | undefined {
  if (name === "index" || name === "seed" || name === "slot") return values[name]?.toString();
  if (name === "run.outputDir") return values.outputDir;
  if (isOfStep(name)) return values.inputs?.[name];
  const param = name.slice("param.".length);
  return Object.hasOwn(values.params, param) ? values.params[param] : undefined;
}

/** Fills the placeholders once. What a value brings in, and any other braces, stay as they are. */
export function fill(text: string, values: TemplateValues): string {
  return text.replace(PLACEHOLDER, (whole, name: string) => lookUp(name, values) ?? whole);
}

/** A spec or a party, with the placeholders of its command and its variables filled. */
export function filledSpec<T extends Pick<Party, "command" | "env">>(spec: T, values: TemplateValues): T {
  const { command, env } = spec;
  const variables = Object.entries(env ?? {}).map(([name, value]) => [name, value && fill(value, values)]);
  return {
    ...spec,
    ...(command && { command: command.map((argument) => fill(argument, values)) }),
    ...(env && { env: Object.fromEntries(variables) }),
  };
}

/** The length of what `fill` would give, without making it. */
export function filledLength(text: string, values: TemplateValues): number {
  let { length } = text;
  for (const [whole, name = ""] of text.matchAll(PLACEHOLDER)) {
    length += (lookUp(name, values) ?? whole).length - whole.length;
  }
  return length;
}

/** `{{steps.…}}` does not count: outside a pipeline it is only text, and inside it has checks of its own. */
export function firstUnfilled(text: string, values: TemplateValues): string | undefined {
  return ownPlaceholdersIn(text).find(([, name = ""]) => lookUp(name, values) === undefined)?.[0];
}

function ownPlaceholdersIn(text: string): RegExpExecArray[] {
  return [...text.matchAll(PLACEHOLDER)].filter(([, name = ""]) => !isOfStep(name));
}

/** The names of the `{{steps.…}}` in a text. */
export function stepValuesIn(text: string): string[] {
  if (!text.includes("{{steps.")) return [];
  return [...text.matchAll(PLACEHOLDER)].map(([, name = ""]) => name).filter(isOfStep);
}

/** Each placeholder for a value of the run's own, with the variable that holds the same value. */
export function placeholdersIn(text: string): { placeholder: string; variable: string }[] {
  return ownPlaceholdersIn(text).map(([placeholder, name = ""]) => ({
    placeholder,
    variable: variableOf(name),
  }));
}

function variableOf(name: string): string {
  if (name === "run.outputDir") return "SLOTWISE_OUTPUT_DIR";
  return name.startsWith("param.") ? paramVariable(name.slice("param.".length)) : `SLOTWISE_${name.toUpperCase()}`;
}

export function paramVariable(param: string): string {
  return `SLOTWISE_PARAM_${param.toUpperCase().replace(/\W/g, "_")}`;
}
