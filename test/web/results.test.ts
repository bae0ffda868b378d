import { expect, it } from "vitest";
import { suitsLogScale } from "../../web/charts/scale.ts";
import { resultText } from "../../web/format.ts";
import { curvesFigure, parameterFigure } from "../../web/results/figures.ts";
import { filteredRows, sortedRows, trialsOf } from "../../web/results/trials.ts";

function sweepOf(rows, goal = null, best = null) {
  const runs = rows.map((row, index) => ({
    id: `1.${index}`,
    status: "succeeded",
    pruned: false,
    step: null,
    params: {},
    results: {},
    ...row,
  }));
  return trialsOf({ goal, best, runs });
}
const indexes = (rows) => rows.map(({ id }) => Number(id.slice(2)));

it.each([
  [[1e-4, 1e-3, 1e-2], true],
  [[0.07, 7], true],
  [[0.3, 0.4, 0.5, 1e12], true],
  [[16, 32, 64], false],
  [[0, 1e-3, 1], false],
  [[0.001, 0.2, 0.45, 0.7, 0.95], false],
  [[], false],
])("puts %j on a log axis: %s", (values, isLog) => {
  expect(suitsLogScale(values)).toBe(isLog);
});

it("shortens fractions, and leaves whole numbers and text as they are", () => {
  const values = [0.912345678, 0.000012345678, 123456789, 0, -2.5, 1e21, "1e-3", false];
  expect(values.map(resultText)).toEqual(["0.91235", "1.2346e-5", "123456789", "0", "-2.5", "1e+21", "1e-3", "false"]);
});

it("sorts parameters as numbers, and keeps what is not finite or missing last in both directions", () => {
  const trials = sweepOf([
    { params: { lr: "1e-3" }, results: { loss: "NaN" } },
    { params: { lr: "auto" }, results: {} },
    { params: { lr: "10" }, results: { loss: 2 } },
    { params: { lr: "9" }, results: { loss: -1 } },
  ]);
  expect(indexes(sortedRows(trials, "param.lr"))).toEqual([0, 3, 2, 1]);
  expect(indexes(sortedRows(trials, "result.loss"))).toEqual([3, 2, 0, 1]);
  expect(indexes(sortedRows(trials, "-result.loss"))).toEqual([2, 3, 0, 1]);
  expect(indexes(sortedRows(trials, "-run"))).toEqual([3, 2, 1, 0]);
});

it("keeps the goal among any number of names, and takes no name from Object's prototype", () => {
  const results = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`m${index}`, index]));
  const trials = sweepOf([{ results }, { results: { constructor: 1 } }], "max:zeta");
  expect(trials.results.slice(0, 2)).toEqual(["zeta", "constructor"]);
  expect(trials.namesLeftOut).toBe(12);
  expect(indexes(sortedRows(trials, "-result.constructor"))).toEqual([1, 0]);
});

it("does not count a pruned run among the skipped, or a run that came on two pages twice", () => {
  const { rows } = sweepOf([
    { status: "skipped", pruned: true },
    { status: "skipped" },
    { id: "1.1", status: "skipped" },
  ]);
  expect(indexes(filteredRows(rows, "succeeded,skipped"))).toEqual([1]);
  expect(indexes(filteredRows(rows, "pruned"))).toEqual([0]);
});

it("draws text as categories, the best on top, pruned runs muted, and no dot for what is not finite", () => {
  const rows = [
    { params: { opt: "sgd" }, results: { acc: 0.2 }, status: "skipped", pruned: true },
    { params: { opt: "adam" }, results: { acc: 0.9 } },
    { params: { opt: "0" }, results: { acc: "NaN" } },
  ];
  const { x, traces } = parameterFigure(sweepOf(rows, "max:acc", "1.1"), "acc", "opt");
  expect(x.categories).toEqual(["0", "adam", "sgd"]);
  expect(traces).toEqual([
    { emphasis: "strong", marks: [{ x: 1, y: 0.9, run: "1.1" }] },
    { emphasis: "normal", marks: [] },
    { emphasis: "muted", marks: [{ x: 2, y: 0.2, run: "1.0" }] },
  ]);
});

it("leaves a gap in a curve where it was not finite", () => {
  const points: any = [
    [1, 3],
    [2, null],
    [3, 1],
  ];
  const { traces } = curvesFigure("loss", [{ id: "1", name: "loss", points, thinned: false }]);
  expect(traces[0].marks.map(({ y }) => y)).toEqual([3, null, 1]);
});
