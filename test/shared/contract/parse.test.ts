import { expect, it, vi } from "vitest";
import * as z from "zod";
import { applySchema } from "../../../shared/contract/schema/apply.ts";
import { parse } from "../../../shared/contract/schema/parse.ts";
import { specSchema } from "../../../shared/contract/schema/spec.ts";

const mapOf = (size: number, value: unknown, prefix = "a") =>
  Object.fromEntries(Array.from({ length: size }, (_, n) => [`${prefix}${n}`, value]));

it.each([
  ["too long a list", { a: Array(300_000).fill([]) }, /^a: expected at most 10000 values, not 300000$/, 0],
  ["too long a map", mapOf(10_001, [1]), /^expected at most 10000 values/, 0],
  ["long lists of faults", mapOf(30, Array(10_000).fill([])), /^a0\.0: .*and many more$/s, 101],
  ["many short lists of faults", mapOf(10_000, Array(10).fill([])), /^a0\.0: .*and many more$/s, 110],
  ["many bad names", mapOf(10_000, [], "-"), /^-0: .*and many more$/s, 0],
])("refuses %s without looking at the rest", (_, input, message, looks) => {
  const look = vi.fn((value) => value);
  const schema = z.record(z.string().regex(/^a/), z.array(z.preprocess(look, z.string())));
  expect(() => parse(schema, input)).toThrow(message);
  expect(look).toHaveBeenCalledTimes(looks);
});

it("refuses a command of 300,000 empty lists by its length, wherever it stands", () => {
  const command = Array(300_000).fill([]);
  expect(() => parse(specSchema, { command })).toThrow(/^command: expected at most 10000 values/);
  expect(() => parse(applySchema, { tasks: { t: { steps: { s: { command } } } } })).toThrow(
    /^tasks.t.steps.s.command: expected at most/,
  );
});

it("takes a large input that is valid, and tells a few faults in one as in any other", () => {
  const large = {
    sweep: { a: Array(10_000).fill("1") },
    steps: mapOf(600, { shell: "x" }),
    metadata: { a: Array(20_000).fill([]) },
  };
  expect(parse(specSchema, large)).toEqual(large);
  expect(() => parse(specSchema, { ...large, gpus: "x" })).toThrow(/^gpus: expected .* not "x"$/);
});
