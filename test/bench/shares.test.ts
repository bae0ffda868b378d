import { expect, it } from "vitest";
import { gpuMinutesOf, grantAmongUsers } from "../../bench/shares.ts";

it("gives two floods GPU time by their shares, though their jobs differ in length", async () => {
  const { large, small } = await gpuMinutesOf({ large: { seconds: 100 }, small: { seconds: 50 }, gpus: 4 }, 15);
  expect(large + small).toBeGreaterThan(4 * 15 * 0.98);
  expect(Math.abs(large / small / 2 - 1)).toBeLessThan(0.1);
});

it("grants among many users with about as many table calls as among two", async () => {
  const [few, many] = [await grantAmongUsers(2), await grantAmongUsers(40)];
  expect(many.calls).toBeLessThan(few.calls * 1.2);
});
