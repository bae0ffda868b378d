import { expect, it } from "vitest";
import { type Manual, manualBreaks, parseHelp } from "./help.ts";

const PAGE = `Options:
  -f, --follow         Go on until it ends, unlike
                       --party
  --attempt <n>        An earlier one
Commands:
  logs [options] <id>  Print the output
  wait [options] [ids...]  Wait
Examples:
  slotwise logs 1 --rank 2`;

function manualOf(page: string): Manual {
  const help = parseHelp(page);
  const children = [...help.commands.keys()].map((name) => [`slotwise ${name}`, parseHelp("")] as const);
  return new Map([["slotwise", help], ...children]);
}

it("reads flags from their own column only", () => {
  expect([...parseHelp(PAGE).flags.keys()]).toEqual(["-f", "--follow", "--attempt"]);
});

it.each([
  ["Commands:", "  --new <n>  A flag\nCommands:\n  top [options]  A command", []],
  ["logs [options] <id>", "logs|log [options] [id] [party]", []],
  ["-f, --follow", "--follow", ["slotwise -f: is gone"]],
  ["--attempt <n>", "--attempts <n>", ["slotwise --attempt: is gone"]],
  ["--follow ", "--follow <how> ", [expect.stringContaining("-f:"), "slotwise --follow: takes its value differently"]],
  ["logs [options]", "log [options]", ["slotwise logs: is gone"]],
  ["<id>", "<id> <party>", ['slotwise logs: took "<id>", and takes "<id> <party>"']],
  ["[ids...]", "[id]", ['slotwise wait: took "[ids...]", and takes "[id]"']],
])("knows what breaks when help's %j becomes %j", (before, after, breaks) => {
  expect(manualBreaks(manualOf(PAGE), manualOf(PAGE.replace(before, after)))).toEqual(breaks);
});
