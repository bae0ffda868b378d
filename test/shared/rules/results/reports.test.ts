import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { replayOf } from "../../../../shared/rules/results/replay.ts";
import { reportsIn } from "../../../../shared/rules/results/report-line.ts";
import { resultsOf, withReports } from "../../../../shared/rules/results/reported.ts";
import { arrivalsIn, lossAt, withArrival } from "../../../../shared/rules/results/rungs.ts";
import { pointsByName, withPoints } from "../../../../shared/rules/results/series.ts";

const read = (texts: string[], attempt = 1) =>
  reportsIn(
    texts.map((text, at) => ({ id: String(at).padStart(6, "0"), text })),
    attempt,
    0,
  );
const taken = (...texts: string[]) => withReports(undefined, read(texts));
const line = (fields: object) => `@slotwise ${JSON.stringify(fields)}`;

describe("a report", () => {
  it.each([
    ['\ufeff  @slotwise  {"a": 1}  \r', { a: 1 }],
    ['@slotwise{"a":1}', { a: 1 }],
    ['\x1b[32m@slotwise {"a": 1}\x1b[0m', { a: 1 }],
    ['\r 10%|# |\r 20%|##|@slotwise {"a": 1}\r 30%', { a: 1 }],
    [
      '@slotwise {"a": NaN, "b": -Infinity, "c": inf, "d": 1e999}',
      { a: "NaN", b: "-Infinity", c: "Infinity", d: "Infinity" },
    ],
    ['@slotwise {"a": True, "b": None, "c": "nan \\" inf", "d": 1e-05}', { a: true, c: 'nan " inf', d: 0.00001 }],
    [
      '@slotwise {"id": 12345678901234567890, "x": 0.12345678901234567}',
      { id: "12345678901234567890", x: 0.12345678901234566 },
    ],
    ['@slotwise {"val/top-1": 1, "constructor": 2, "__proto__": 3}', { "val/top-1": 1, constructor: 2 }],
    ["npm i @slotwise/cdk", {}],
    ["thanks to @slotwise for this", {}],
  ])("%j gives %j", (text, results) => {
    expect(resultsOf(taken(text))).toEqual(results);
    expect(taken(text).malformed).toBeUndefined();
  });

  it.each([
    ["@slotwise {'a': 1}", "is not a JSON object"],
    ["@slotwise [1]", "is not a JSON object"],
    ['@slotwise {"a": 1} and more', "is not a JSON object"],
    ['+ echo @slotwise {"a": 1}', "does not begin its line"],
    ['@slotwise {"step": -1, "a": 1}', "its step, -1, is not a number from 0"],
    ['@slotwise {"step": "3", "a": 1}', 'its step, "3"'],
    [line({ a: "x".repeat(17_000) }), "over 16 KB"],
    [`@slotwise {"step": ${"[".repeat(8_000)}${"]".repeat(8_000)}}`, "its step"],
  ])("%#: is malformed", (text, reason) => {
    expect(taken(text)).toMatchObject({ values: {}, malformed: { reason: expect.stringContaining(reason) } });
  });

  it.each([[{ nested: 1 }], ["x".repeat(1_025)], ["a\0b"]])(
    "takes back an older value if its own is dropped: %#",
    (model) => {
      const reported = taken(line({ model: "old.pt" }), line({ model, acc: 1 }));
      expect(resultsOf(reported)).toEqual({ acc: 1 });
      expect(reported.notices).toEqual([expect.stringContaining('"model" was dropped')]);
    },
  );

  it("cannot outgrow its run's item, or crowd out the goal", () => {
    const many = Array.from({ length: 300 }, (_, at) => line({ [`${at}`.padEnd(128, "n")]: "x".repeat(1_000) }));
    const reported = withReports(undefined, read([...many, ...many.map(() => "@slotwise ?"), line({ acc: 1 })]), "acc");
    expect(JSON.stringify(reported).length).toBeLessThan(24 * 1024);
    expect(resultsOf(reported).acc).toBe(1);
    expect(reported.notices).toHaveLength(2);
    expect(reported.malformed?.lines).toHaveLength(100);
  });
});

it("results and a thinned series do not depend on the order or the repeats of deliveries", () => {
  const attemptOf = (attempt, from, to) =>
    read(
      Array.from({ length: to - from }, (_, at) => line({ step: (from + at) / 2, x: attempt * 1e4 + at })),
      attempt,
    );
  const all = [...attemptOf(1, 0, 900), ...attemptOf(2, 700, 1_300)];
  const batches = Array.from({ length: 15 }, (_, at) => all.slice(at * 100, at * 100 + 100));
  const fold = (some) => ({
    reported: some.reduce((reported, batch) => withReports(reported, batch), undefined),
    series: some.reduce((series, batch) => withPoints(series, pointsByName(batch).get("x") ?? []), {
      since: 1,
      upTo: "",
      points: [],
    }),
  });
  const inOrder = fold([all]);
  expect(inOrder.series.points).toHaveLength(325);
  expect(inOrder.series.points.at(175)).toEqual([351.5, 20_003, 2]);
  const shuffled = fc.shuffledSubarray([...batches, ...batches], { minLength: 30 });
  fc.assert(
    fc.property(shuffled, (some) => void expect(fold(some)).toEqual(inOrder)),
    { seed: 1, numRuns: 10 },
  );
});

describe("a rung", () => {
  const ladder = { first: 2, factor: 3 };

  it("is reached once, and a leap reaches only the highest", () => {
    const at = (...steps) =>
      arrivalsIn(pointsByName(read(steps.map((step) => line({ step, x: 1 })))).get("x") ?? [], ladder);
    expect(at(0, 1, 2, 3, 6, 7, 17, 18).map(({ step }) => step)).toEqual([2, 6, 18]);
    expect(at(100, 150, 200).map(({ rung, step }) => [rung, step])).toEqual([
      [3, 100],
      [4, 200],
    ]);
  });

  it("keeps a trial's first value, unless its results have begun anew since", () => {
    const rung = withArrival(withArrival([], 0, 9, 2) ?? [], 1, 5, 2) ?? [];
    expect([withArrival(rung, 0, 1, 2), withArrival(rung, 0, 1, 1)]).toEqual([undefined, undefined]);
    expect(withArrival(rung, 0, 1, 3)?.map(([, value]) => value)).toEqual([5, 1]);
  });

  it("passes the best third of those that have come so far, ties too", () => {
    const rung = [5, 6, 4, 4, null, 4.5, 4, 1].map((value, index) => [index, value]) as any;
    const passes = rung.map(([index]) => !lossAt(rung, index, { name: "loss", sign: 1 }, ladder));
    expect(passes).toEqual([true, false, true, true, false, false, true, true]);
  });
});

it("gives another scheduler the same results, also the loss of a run that diverged", () => {
  const reported = taken('@slotwise {"step": 2, "loss": 3.5e17, "id": 12345678901234567890, "a\\"b": NaN, "no": null}');
  expect(resultsOf(taken(...replayOf(reported, [])))).toEqual({
    loss: 3.5e17,
    id: "12345678901234567890",
    'a"b': "NaN",
  });
});
