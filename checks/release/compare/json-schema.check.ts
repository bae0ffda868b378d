import { describe, expect, it } from "vitest";
import { type Direction, schemaBreaks } from "./json-schema.ts";
import type { Keywords } from "./schema-alternatives.ts";

type Case = [change: string, released: Keywords, today: Keywords, breaks: string[]];

const text = { type: "string" };
const number = { type: "number" };
const object = (properties: Keywords["properties"], ...required: string[]) => ({
  type: "object",
  properties,
  required,
});
const closed = (schema: Keywords) => ({ ...schema, additionalProperties: false });
const kind = (name: string, fields = {}) => object({ kind: { const: name }, ...fields }, "kind");
const tree = (leaf: Keywords) => object({ leaf, children: { type: "array", items: { $ref: "#" } } });

const CASES: Record<Direction, Case[]> = {
  request: [
    ["an optional field is added", closed(object({ a: text })), closed(object({ a: text, b: text })), []],
    ["an enum is widened", { enum: ["a"] }, { enum: ["a", "b"] }, []],
    ["a type is widened", { type: "integer", maximum: 1 }, { anyOf: [{ ...number, maximum: 2 }, text] }, []],
    ["a schema gets a name and a description", text, { $ref: "#/$defs/a", $defs: { a: text }, description: "A" }, []],
    ["a field is removed", object({ a: text }), object({}), ["$.a: is gone"]],
    ["a required field is added", object({}), object({ a: text }, "a"), ["$.a: is now required"]],
    ["an enum is narrowed", { enum: ["a", "b"] }, { enum: ["a"] }, ['$: no longer takes "b"']],
    ["text becomes an enum", text, { enum: ["a"] }, ["$: no longer takes string"]],
    ["null is refused", { type: ["string", "null"] }, text, ["$: no longer takes null"]],
    ["a bound is tightened", { ...number, maximum: 2 }, { ...number, maximum: 1 }, ["$: maximum was 2, and is 1"]],
    ["a bound is added", text, { ...text, minLength: 1 }, ["$: minLength was not set, and is 1"]],
    ["a pattern is added", text, { ...text, pattern: "^a" }, ['$: pattern was not set, and is "^a"']],
    ["unknown fields are refused", object({}), closed(object({})), ["$.*: no longer takes anything"]],
    ["a recursive schema is narrowed", tree(number), tree({ type: "integer" }), ["$.leaf: no longer takes number"]],
  ],
  response: [
    ["a field is added", closed(object({ a: text }, "a")), object({ a: text, b: text }, "a", "b"), []],
    ["a bound is raised", { ...number, maximum: 1 }, { ...number, maximum: 2 }, []],
    ["null no longer comes", { type: ["string", "null"] }, text, []],
    ["an optional field is removed", object({ a: text }), object({}), ["$.a: is gone"]],
    ["a field becomes optional", object({ a: text }, "a"), object({ a: text }), ["$.a: may now be missing"]],
    ["null may come", text, { type: ["string", "null"] }, ["$: may now be null"]],
    ["a status is added", { enum: ["queued"] }, { enum: ["queued", "parked"] }, ['$: may now be "parked"']],
    ["items change type", { type: "array", items: text }, { type: "array", items: number }, ["$[]: may now be number"]],
    [
      "a map gets a new key",
      { type: "object", propertyNames: { enum: ["a"] } },
      { type: "object", propertyNames: { enum: ["a", "b"] } },
      ['$ (keys): may now be "b"'],
    ],
    [
      "one member of a union loses a field",
      { oneOf: [kind("run", { a: text }), kind("set", { b: text, c: text })] },
      { oneOf: [kind("run", { a: text }), kind("set", { c: text })] },
      ["$.b: is gone"],
    ],
  ],
};

describe.each(["request", "response"] as const)("comparing the schemas of a %s", (direction) => {
  it.each(CASES[direction])("knows what breaks when %s", (_, released, today, breaks) => {
    const found = schemaBreaks(released, today, "$", { direction, documents: { released, today } });
    expect(found.slice(0, 1)).toEqual(breaks);
  });
});
