import { expect, it } from "vitest";
import { buildCommit } from "./build.ts";

it("says how to get a released commit that the clone lacks", async () => {
  await expect(buildCommit(".", "1".repeat(40), "")).rejects.toThrow("git fetch --unshallow");
});
