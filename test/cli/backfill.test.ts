import { expect, it } from "vitest";
import { cli } from "../support/cli.ts";
import { useLocal } from "../support/local.ts";

it("says how a backfill's firings went, and fails if any did", async () => {
  const { home, client } = await useLocal();
  await client.schedules.set("s", { cron: "0 4 1 1 *", latestTag: "none" });
  const backfill = () => cli(["schedule", "backfill", "s", "--from", "2020-01-01", "--to", "2021-06-01"], { home });
  expect(await backfill()).toMatchObject({ status: 1, stdout: expect.stringContaining("2 of 2: 2 failed.") });
  expect(await backfill()).toMatchObject({ status: 0, stdout: expect.stringContaining("2 of 2: 2 had fired before.") });
});
