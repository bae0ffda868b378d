import { expect, it } from "vitest";
import { pruneSweep } from "../../bench/results/pruning.ts";
import { countDelivery } from "../../bench/results/report-cost.ts";

it("counts the steps of a pruned trial until its job stops, and names the best that went on", async () => {
  const curve = (...reported: number[]) => ({ reported, truth: 0 });
  const curves = [curve(0.5, 0.5, 0.5, 0.5), curve(0.1, 0.1, 0.9, 0.9), curve(0.6, 0.6, 0.6, 0.6)];
  const { steps, pick } = await pruneSweep(curves, 2);
  expect([Math.floor(steps), pick]).toEqual([4 + 2 + 4, 2]);
});

it("makes no more table calls for a hundred reports in one delivery than for one", async () => {
  const [one, hundred] = [await countDelivery(1, 200, 1), await countDelivery(1, 200, 100)];
  expect(one.writeUnits).toBeGreaterThan(0);
  expect(hundred.tableCalls).toBe(one.tableCalls);
});
