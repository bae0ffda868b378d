import * as z from "zod";
import { bounds } from "../bounds.ts";
import { parseDuration, parseSize } from "../units.ts";

// Flags, query strings and files all arrive as text, so every number and switch also accepts its spelling.
// What comes out is valid input again, and means the same.

/** What each scalar's input expects, in words, for the JSON Schemas. */
export const expectations = z.registry<{ expected: string }>();

/** A field read from a scalar. `read` returns undefined to refuse, and `expected` completes "expected …". */
export function scalar<T>(expected: string, output: z.ZodType<T>, read: (text: string) => T | undefined) {
  return z
    .union([z.string(), z.number(), z.boolean()], { error: `expected ${expected}` })
    .register(expectations, { expected })
    .transform((input, context): unknown => {
      const value = read(String(input));
      if (value === undefined) context.issues.push({ code: "custom", message: `expected ${expected}`, input });
      return value;
    })
    .pipe(output);
}

function within(value: number | undefined, least: number, most: number): number | undefined {
  return value !== undefined && value >= least && value <= most ? value : undefined;
}

export function integer(least: number, most: number) {
  const output = z.number().meta({ type: "integer", minimum: least, maximum: most });
  return scalar(`a whole number from ${least} to ${most}`, output, (text) =>
    within(/^[+-]?\d+(\.0+)?$/.test(text.trim()) ? Number(text) : undefined, least, most),
  );
}

/** Seconds. */
export function duration(least = 0) {
  const expected = `a duration such as 90, 90s, 1h30m or 7d, from ${least}s to 365d`;
  return scalar(expected, z.number(), (text) => {
    const seconds = within(parseDuration(text), least, bounds.durationSeconds);
    // Less than this is written with an exponent, which could not be read again.
    return seconds !== undefined && seconds < 1e-6 ? 0 : seconds;
  });
}

/** MiB. */
export const size = scalar("a size such as 512MB or 16GB (a bare number is MiB)", z.number(), (text) =>
  within(parseSize(text), 1, 2 ** 31),
);

export const price = scalar("US dollars an hour, such as 2.50", z.number(), (text) =>
  /^\$?(\d+\.?\d*|\.\d+)$/.test(text.trim()) ? Number(text.trim().replace("$", "")) : undefined,
);

function readToggle(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|0)$/i.test(text.trim()) ? false : undefined;
}

export const toggle = scalar("true or false", z.boolean(), readToggle);

/** Elsewhere in ML a field of this name takes the seed itself. */
export const seedToggle = scalar("true or false (a fixed seed goes in seedBase)", z.boolean(), readToggle);

/** Any text that a process can be given. */
export const text = scalar("text without NUL characters", z.string(), (value) =>
  value.includes("\0") ? undefined : value,
);

export const label = scalar(`text of 1 to ${bounds.labelCharacters} characters`, z.string(), (value) =>
  value.trim() !== "" && value.length <= bounds.labelCharacters && !value.includes("\0") ? value : undefined,
);

export function matching(pattern: RegExp, expected: string) {
  return scalar(expected, z.string(), (value) => (pattern.test(value.trim()) ? value.trim() : undefined));
}

export function oneOf<const T extends string>(values: readonly T[]) {
  return scalar<T>(`one of ${values.join(", ")}`, z.enum(values), (value) =>
    values.find((known) => known === value.trim().toLowerCase()),
  );
}

/** A list, or one value that stands for a list of one. */
export function listOf<T extends z.ZodType>(item: T, most: number) {
  const list = z.array(item).max(most, `expected at most ${most} values`);
  return z.preprocess((value: z.input<T> | z.input<T>[]) => (Array.isArray(value) ? value : [value]), list);
}

/** Some of these words, as a list or joined by commas. */
export function someOf<const T extends string>(words: readonly T[]) {
  return z.preprocess(
    (value: string | string[]) => (typeof value === "string" ? value.split(",") : value),
    z.array(oneOf(words)).max(words.length),
  );
}

/** The name of a group, limit or schedule. */
export const nameKey = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "expected a name of 1 to 64 letters, digits, '-', '_' and '.'");
export const name = text.pipe(nameKey);

/** The name of a step or party. It becomes part of an id, so it has no dot and cannot pass for an index. */
export const partKey = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, "expected a name of up to 64 letters, digits, '-' and '_' that starts with a letter");

export const RUN_ID = /^[1-9]\d{0,11}(\.[A-Za-z][\w-]{0,63})?(\.(0|[1-9]\d{0,4}))?$/;
export const runId = matching(RUN_ID, "a run id such as 42, 42.7 or 42.train");

export const attemptNumber = integer(1, 1_000_000);

const RESERVED_VARIABLE = /^(SLOTWISE_|AWS_BATCH|NVIDIA_VISIBLE_DEVICES$)/;

export const variableKey = z
  .string()
  .regex(/^[A-Za-z_]\w{0,255}$/, "expected a variable name of letters, digits and '_' that does not start with a digit")
  .refine(
    (key) => !RESERVED_VARIABLE.test(key),
    "this variable is reserved: Slotwise and Batch set SLOTWISE_*, AWS_BATCH* and NVIDIA_VISIBLE_DEVICES",
  );

export const environment = z.record(variableKey, text);
export type Environment = Record<string, string>;
