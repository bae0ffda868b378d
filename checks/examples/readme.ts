import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { stepsOf } from "../tutorial/page.ts";
import { typeIn } from "../tutorial/shell.ts";

export function folderOf(example: string): string {
  return fileURLToPath(new URL(`../../examples/${example}`, import.meta.url));
}

/** Types the first block of an example's README, and then `more`. Gives what each printed; none may fail. */
export async function followReadme(example: string, ...more: string[]): Promise<string[]> {
  const folder = folderOf(example);
  const [first] = stepsOf(readFileSync(`${folder}/README.md`, "utf8"));
  const start = `cd '${folder}'; export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$PWD/../../python/src"`;
  const outcomes = await typeIn([`${start}\n${first?.commands}`, ...more]);
  for (const { failures, printed } of outcomes) expect(failures, printed).toEqual([]);
  return outcomes.map(({ printed }) => printed);
}
