import type { LocalOptions } from "../../local/start.ts";
import { type CliOptions, cli, cliJson, cliText } from "../support/cli.ts";
import { type Harness, useLocal } from "../support/local.ts";

type Line = string | string[];

const words = (line: Line) => (typeof line === "string" ? line.split(" ") : line);

/** The CLI of one scheduler. A line given as text is split at its spaces. */
export function shellOf(harness: Harness) {
  const place = { home: harness.home, cwd: harness.scratch };
  return {
    place,
    attempt: (line: Line, options: Partial<CliOptions> = {}) => cli(words(line), { ...place, ...options }),
    text: (line: Line, options: Partial<CliOptions> = {}) => cliText(words(line), { ...place, ...options }),
    json: (line: Line, options: Partial<CliOptions> = {}) => cliJson(words(line), { ...place, ...options }),
  };
}

export async function useShell(options: Partial<LocalOptions> = {}) {
  const harness = await useLocal(options);
  return { harness, ...shellOf(harness) };
}
