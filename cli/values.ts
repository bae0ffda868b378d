import { Option } from "commander";
import type * as z from "zod";
import { Refusal } from "../shared/contract/errors.ts";
import { oneOf, variableKey } from "../shared/contract/schema/fields.ts";
import { invocation } from "./invocation.ts";
import { isGarbled } from "./process-text.ts";
import { commandLine } from "./text.ts";

/** A flag and its value as the user typed them, for a message. */
export function asTyped(flag: string, value?: string): string {
  if (value === undefined) return flag;
  return `${flag} ${commandLine([value.length > 60 ? `${value.slice(0, 60)}…` : value])}`.trim();
}

/** Validates one value from the command line. A refusal starts with `label`. */
export function checked<T extends z.ZodType>(label: string, schema: T, value: unknown): z.output<T> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new Refusal(`${label}: ${(issue?.code === "invalid_key" ? issue.issues[0] : issue)?.message}`);
}

/** A parser for a flag or argument, whose refusal names it. */
export function parser<T extends z.ZodType>(flag: string, schema: T): (value: string) => z.output<T> {
  return (value) => checked(asTyped(flag, value), schema, value);
}

/** A flag whose words help and completion list, and which takes them in any letter case. */
export function choiceOption(flags: string, description: string, words: readonly string[]): Option {
  const option = new Option(flags, description).choices(words);
  return option.argParser(parser(option.long ?? "", oneOf(words)));
}

/** The parser of a repeatable flag that takes `a,b`. Empty text is the empty list. */
export function listParser<T>(flag: string, schema: z.ZodType<T>): (text: string, earlier?: T) => T {
  return (text, earlier) => {
    const items = text.trim() === "" ? [] : text.split(",").map((item) => item.trim());
    return checked(asTyped(flag, text), schema, [...new Set([earlier ?? [], items].flat())]);
  };
}

/** The options that are fields of a request, without the flags that every command has. */
export function fieldsIn<T extends object>(options: T, fields: object): T {
  return Object.fromEntries(Object.entries(options).filter(([name]) => name in fields)) as T;
}

/** The two sides of `NAME=VALUE`. */
export function splitPair(flag: string, text: string, form = "NAME=VALUE"): [string, string] {
  const at = text.indexOf("=");
  if (at < 1) throw new Refusal(`${asTyped(flag, text)}: expected ${form}`);
  const name = text.slice(0, at);
  if (name.split(".").includes("__proto__")) throw new Refusal(`${flag}: "__proto__" cannot be used as a name`);
  return [name, text.slice(at + 1)];
}

/** `NAME=VALUE`, or `NAME` for the caller's own value. */
export function readVariable(flag: string, text: string): [string, string] {
  const [name, value] = text.includes("=") ? splitPair(flag, text) : [text, ownValue(text)];
  checked(asTyped(flag, name), variableKey, name);
  if (typeof value === "string") return [name, value];
  throw new Refusal(`${asTyped(flag, name)}: ${name} is not set here. Give a value, as in ${name}=VALUE.`);
}

/** The caller's value of a variable. Refuses one that would reach a job changed. */
export function ownValue(name: string): string | undefined {
  const value = invocation().env[name];
  if (isGarbled(`${name}=${value}`, "environ")) throw new Refusal(`your value of ${name} is not valid UTF-8`);
  return value;
}
