import pMap from "p-map";
import { expect, it } from "vitest";
import type { Build } from "../build.ts";
import { type Manual, manualBreaks, parseHelp } from "../compare/help.ts";
import { runNode } from "../processes.ts";
import type { Setting } from "../setting.ts";

export function commandsSuite({ released, today, scratch }: Setting): void {
  async function readManual(build: Build, words: string[] = [], manual: Manual = new Map()): Promise<Manual> {
    const { status, stdout, stderr } = await runNode([build.cli, ...words, "--help"], scratch);
    expect(status, stderr).toBe(0);
    const help = parseHelp(stdout);
    manual.set(["slotwise", ...words].join(" "), help);
    await pMap(help.commands.keys(), (name) => readManual(build, [...words, name], manual), { concurrency: 2 });
    return manual;
  }

  it("has every released command, operand and flag", async () => {
    const [was, is] = await Promise.all([readManual(released), readManual(today)]);
    expect(was.get("slotwise schedule add")?.flags.get("--cron")).toBe("<");
    expect(manualBreaks(was, is)).toEqual([]);
  });
}
