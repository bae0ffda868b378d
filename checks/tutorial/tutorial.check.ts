import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { asShown, stepsOf } from "./page.ts";
import { type Outcome, typeIn } from "./shell.ts";

describe("the tutorial", () => {
  const steps = stepsOf(readFileSync(new URL("../../docs/tutorial.md", import.meta.url), "utf8"));
  let outcomes: Outcome[];
  beforeAll(async () => {
    outcomes = await typeIn(steps.map(({ commands }) => commands));
  });

  for (const [index, { commands, shown = "", failures }] of steps.entries()) {
    it(`shows what happens in step ${index + 1}: ${commands.split("\n", 1)}`, () => {
      const outcome = outcomes[index];
      expect(asShown(outcome?.printed ?? "", shown)).toBe(shown);
      expect(outcome?.failures).toEqual(failures);
    });
  }
});

describe("the check itself", () => {
  it("lets only `…` and the widths of columns vary", () => {
    const shown = "2.0  failed  …\n";
    expect(asShown("2.0    failed 1.5s\n", shown)).toBe(shown);
    for (const printed of ["2.0  succeeded  1s\n", "210  failed  1s\n", "2.0  failed  1s\nmore\n", ""]) {
      expect(asShown(printed, shown)).not.toBe(shown);
    }
  });

  it("refuses a block that it would not run", () => {
    expect(() => stepsOf("```bash\nslotwise status\n```\n")).toThrow("unchecked");
  });

  it("sees a failure in the middle of a block", async () => {
    expect(await typeIn(["x=1; false; echo a", "echo $x >&2"])).toEqual([
      { printed: "a\n", failures: [1] },
      { printed: "1\n", failures: [] },
    ]);
  });
});
