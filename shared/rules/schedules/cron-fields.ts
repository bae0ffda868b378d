import { quote, Refusal } from "../../contract/errors.ts";

export interface Field {
  name: string;
  least: number;
  most: number;
  /** The names of the values, from `least` on. */
  words?: string[];
  /** How many values make a full turn, where two numbers mean the same. */
  cycle?: number;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const DAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");

export const MINUTE_FIELD: Field = { name: "minute", least: 0, most: 59 };
export const HOUR_FIELD: Field = { name: "hour", least: 0, most: 23 };
export const DAY_FIELD: Field = { name: "day of the month", least: 1, most: 31 };
export const MONTH_FIELD: Field = { name: "month", least: 1, most: 12, words: MONTHS };
export const WEEKDAY_FIELD: Field = { name: "day of the week", least: 1, most: 7, words: DAYS };
export const UNIX_WEEKDAY_FIELD: Field = { ...WEEKDAY_FIELD, least: 0, cycle: 7 };
export const YEAR_FIELD: Field = { name: "year", least: 1970, most: 2199 };

function sizeOf(field: Field): number {
  return field.cycle ?? field.most - field.least + 1;
}

export function readValue(field: Field, text: string): number {
  const named = field.words?.findIndex((word) => text.length >= 3 && word.startsWith(text)) ?? -1;
  if (named >= 0) return field.least + named;
  if (/^\d+$/.test(text) && Number(text) >= field.least && Number(text) <= field.most) return Number(text);
  const names = field.words ? ` or a name such as ${field.words[0]?.slice(0, 3)}` : "";
  throw new Refusal(`the ${field.name} must be from ${field.least} to ${field.most}${names}, not ${quote(text)}`);
}

/** The values that a list of numbers, names, ranges and steps stands for, in order. */
export function expand(field: Field, text: string): number[] {
  const values = text.split(",").flatMap((term) => expandTerm(field, term));
  return [...new Set(values)].sort((a, b) => a - b);
}

function expandTerm(field: Field, term: string): number[] {
  const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(term);
  if (!match) throw new Refusal(`the ${field.name} must be *, a value, a range or a step, not ${quote(term)}`);
  const [, from, to, step] = match;
  const size = sizeOf(field);
  const stride = Number(step ?? 1);
  if (stride < 1 || stride > size) {
    throw new Refusal(`the ${field.name} can step by 1 to ${size}, not ${step}; use \`every\` for other intervals`);
  }
  const first = from ? readValue(field, from) : field.least;
  const last = to ? readValue(field, to) : from && !step ? first : field.most;
  if (last < first && field === YEAR_FIELD) throw new Refusal(`the years ${quote(term)} run backwards`);
  // A range such as 22-2 or fri-mon goes round the end.
  const span = last < first ? last + size - first : last - first;
  const count = Math.floor(span / stride) + 1;
  return Array.from({ length: count }, (_, index) => field.least + ((first - field.least + index * stride) % size));
}

/** Writes values in the plainest syntax that EventBridge has for them. */
export function compact(field: Field, values: number[]): string {
  if (values.length === sizeOf(field)) return "*";
  const [first = 0, second = 0] = values;
  const stride = second - first;
  const evenly = values.every((value, index) => value === first + index * stride);
  const toTheEnd = first + values.length * stride > field.most;
  if (evenly && toTheEnd && stride > 1 && values.length > 3 && field !== WEEKDAY_FIELD) return `${first}/${stride}`;
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  return starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`)).join(",");
}
