import { isDeepStrictEqual } from "node:util";
import { alternativesOf, type Keywords, type Schema } from "./schema-alternatives.ts";

/** Today's must accept every request that the release did, and answer only with what the release expects. */
export type Direction = "request" | "response";

export interface Comparison {
  direction: Direction;
  /** What each side's `$ref`s point into. */
  documents: { released: object; today: object };
  /** The pairs being compared further up, so that a recursive schema ends. */
  open?: [Schema, Schema][];
}

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const STRUCTURE = /^(type|const|items|required|propertyNames|properties|(additional|pattern)Properties)$/;

/** Each way in which today's schema breaks a user of the released one. */
export function schemaBreaks(released: Schema, today: Schema, at: string, comparison: Comparison): string[] {
  const { direction, documents, open = [] } = comparison;
  if (released === true && today === true) return [];
  if (open.some(([was, is]) => was === released && is === today)) return [];
  const inner: Comparison = { ...comparison, open: [...open, [released, today]] };
  const [was, is] = [alternativesOf(released, documents.released), alternativesOf(today, documents.today)];
  const isRequest = direction === "request";
  const [sent, taken] = isRequest ? [was, is] : [is, was];

  return sent.flatMap((value) => {
    const tries = taken
      .filter((other) => isSameKind(value, other))
      // If no member of a union fits, the one with the most fields in common is the one to report.
      .sort((a, b) => fieldsInCommon(value, b) - fieldsInCommon(value, a))
      .map((other) => (isRequest ? formBreaks(value, other, at, inner) : formBreaks(other, value, at, inner)));
    const closest = tries.find((breaks) => breaks.length === 0) ?? tries[0];
    const kind = "const" in value ? JSON.stringify(value.const) : (value.type ?? "anything");
    return closest ?? `${at}: ${isRequest ? "no longer takes" : "may now be"} ${kind}`;
  });
}

function isSameKind(sent: Keywords, taken: Keywords): boolean {
  if ("const" in taken) return isDeepStrictEqual(sent.const, taken.const);
  return taken.type === undefined || taken.type === sent.type || (taken.type === "number" && sent.type === "integer");
}

function fieldsInCommon({ properties: one = {} }: Keywords, { properties: other = {} }: Keywords): number {
  return Object.keys(one).filter((name) => Object.hasOwn(other, name)).length;
}

function formBreaks(was: Keywords, is: Keywords, at: string, comparison: Comparison): string[] {
  const isRequest = comparison.direction === "request";
  if (Object.keys(isRequest ? is : was).length === 0) return [];
  const within = (before: Schema = true, after: Schema = true, place = "") =>
    schemaBreaks(before, after, at + place, comparison);
  const fields = (before: Record<string, Schema> = {}, after: Record<string, Schema> = {}) =>
    Object.keys(before).flatMap((name) =>
      Object.hasOwn(after, name) ? within(before[name], after[name], `.${name}`) : `${at}.${name}: is gone`,
    );
  const [promised = [], needed = []] = isRequest ? [was.required, is.required] : [is.required, was.required];
  // An answer may gain fields, whatever the release said of unknown ones.
  const others = !isRequest && was.additionalProperties === false ? true : was.additionalProperties;

  return [
    ...fields(was.properties, is.properties),
    ...fields(was.patternProperties, is.patternProperties),
    ...needed
      .filter((name) => !promised.includes(name) && (isRequest || is.properties?.[name] !== undefined))
      .map((name) => `${at}.${name}: ${isRequest ? "is now required" : "may now be missing"}`),
    ...within(was.items, is.items, "[]"),
    ...within(others, is.additionalProperties, ".*"),
    ...within(was.propertyNames, is.propertyNames, " (keys)"),
    ...(isRequest ? tightened(was, is, at) : []),
  ];
}

/** No change to a pattern, or to a keyword unknown here, can be shown to be harmless, so any change counts. */
function tightened(was: Keywords, is: Keywords, at: string): string[] {
  const isTighter = (keyword: string): boolean => {
    const [before, after] = [was[keyword], is[keyword]];
    if (LOWER_BOUNDS.includes(keyword)) return Number(after) > Number(before ?? -Infinity);
    if (UPPER_BOUNDS.includes(keyword)) return Number(after) < Number(before ?? Infinity);
    if (keyword === "pattern" && typeof was.const === "string") return !new RegExp(String(after)).test(was.const);
    return !STRUCTURE.test(keyword) && !isDeepStrictEqual(before, after);
  };
  const shown = (value: unknown) => JSON.stringify(value) ?? "not set";
  return Object.keys(is)
    .filter(isTighter)
    .map((keyword) => `${at}: ${keyword} was ${shown(was[keyword])}, and is ${shown(is[keyword])}`);
}
