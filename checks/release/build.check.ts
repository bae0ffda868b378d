import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { RELEASE } from "./build.ts";

it("builds the released commit, which git has named in the archive's header", () => {
  expect(gunzipSync(readFileSync(RELEASE)).toString("latin1", 0, 1024)).toContain(
    "comment=4fb1785d3348a8b3ecbdbc8fcbffd915921d4526",
  );
});
