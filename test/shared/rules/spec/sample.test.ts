import { expect, it } from "vitest";
import { parse } from "../../../../shared/contract/schema/parse.ts";
import { specSchema } from "../../../../shared/contract/schema/spec.ts";
import { draw } from "../../../../shared/rules/spec/draw.ts";
import { mergeSpecs } from "../../../../shared/rules/spec/merge.ts";
import { runsNeeded } from "../../../../shared/rules/spec/sweep.ts";

const draws = (from, count = 400) => Array.from({ length: count }, (_, seed) => draw(from, seed, "x"));
const valuesOf = (from) => [...new Set(draws(from, 60))].sort();

it.each([
  ["log(1e-5,1e-1)", ["0.0271918", "0.00021477", "0.0280073"]],
  ["uniform(-1,1)", ["0.717219", "-0.334013", "0.723635"]],
  ["int(2,800)", ["688", "268", "690"]],
  ["choice(adam,1.10,010)", ["010", "adam", "010"]],
])("draws from %s what it always has, because stored plans count on that", (from, pinned) => {
  expect([0, 1, 7].map((seed) => draw(from, seed, "x"))).toEqual(pinned);
});

it("spreads draws over their range, and keeps them within it", () => {
  const decades = draws("log(1e-4,1)").map((value) => Math.floor(Math.log10(Number(value))));
  for (const decade of [-4, -3, -2, -1]) expect(decades.filter((each) => each === decade).length).toBeGreaterThan(75);
  expect(valuesOf("int(-1,1)")).toEqual(["-1", "0", "1"]);
  expect([valuesOf("uniform(0,0)"), valuesOf("log(0.1234567,0.1234567)")]).toEqual([["0"], ["0.1234567"]]);
  for (const [low, high] of [
    [1e6, 1e6 + 1],
    [0.99999991, 0.99999999],
    [-1e308, 1e308],
  ]) {
    const values = draws(`uniform(${low},${high})`).map(Number);
    expect(values.filter((value) => !(value >= low && value <= high))).toEqual([]);
    expect(new Set(values).size).toBeGreaterThan(390);
  }
});

it("reads any spacing and case, other tools' names, and choices as typed", () => {
  for (const typed of [" LOG ( 1E-5 , .1 ) ", "loguniform(1e-5,0.1)", "log_uniform(0.00001,1e-1)"]) {
    expect(draws(typed, 3)).toEqual(draws("log(1e-5,1e-1)", 3));
  }
  expect(valuesOf(`Choice( 010, it's ,"a,b", '', [64, 64])`)).toEqual(["", "010", "[64, 64]", "a,b", "it's"]);
  expect(valuesOf("categorical(['adam', 'sgd'])")).toEqual(["adam", "sgd"]);
});

it.each([
  ["uniform(2,1)", "the lower bound first"],
  ["uniform(0,1,0.1)", "two numbers"],
  ["uniform(0,1e999)", "two numbers"],
  ["loguniform(-5,-1)", "not their logarithms"],
  ["int(0.5,2)", "whole numbers"],
  ["randint(1,5)", "int(a,b), which includes both"],
  ["choice(a,,b)", "no value left out"],
  ['choice("a,b)', "to be closed"],
  ["normal(0,1)", "log(a,b), uniform(a,b)"],
  ["log(1e-5", "within YAML's braces"],
])("refuses %s by the parameter's name", (typed, message) => {
  const read = () => parse(specSchema, { sample: { lr: typed } });
  expect(read).toThrow("sample.lr: expected ");
  expect(read).toThrow(message);
});

it("gives a parameter to the last layer that names it", () => {
  const layers = [
    { params: { a: "1" } },
    { sweep: { a: ["1"] } },
    { sample: { a: "int(1,2)" } },
    { trials: [{ a: "1" }] },
  ];
  const holders = (spec) => Object.keys(spec).filter((field) => JSON.stringify(spec[field]).includes('"a"'));
  for (const under of layers.slice(1)) {
    for (const over of layers) expect(holders(mergeSpecs(under, over))).toEqual(Object.keys(over));
  }
  expect(holders(mergeSpecs(layers[0], layers[2]))).toEqual(["sample"]);
  const trials = [
    { a: "1", b: "1" },
    { a: "2", b: "1" },
    { a: "2", b: "2" },
  ];
  expect(mergeSpecs({ trials }, layers[0]).trials).toEqual([{ b: "1" }, { b: "2" }]);
});

it("rounds a share of the runs up, and no further", () => {
  const needed = (count, typed) => runsNeeded(parse(specSchema, { count, minSucceeded: typed }));
  expect([needed(10, "81 %"), needed(1000, "16.1%"), needed(3, "0.1%"), needed(9, " 4")]).toEqual([9, 161, 1, 4]);
});
