import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quote, Refusal } from "../shared/contract/errors.ts";

const PATIENCE_MILLISECONDS = 300_000;

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function medianOf(times: number, measure: () => Promise<number> | number): Promise<number> {
  const values: number[] = [];
  while (values.length < times) values.push(await measure());
  return median(values);
}

export async function milliseconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function until(check: () => Promise<boolean> | boolean, pause = 20): Promise<void> {
  const deadline = performance.now() + PATIENCE_MILLISECONDS;
  while (!(await check())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${check}`);
    await sleep(pause);
  }
}

export async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "bench-"));
  try {
    return await work(folder);
  } finally {
    // A last job may still be writing there.
    await rm(folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** The sizes that a part's arguments ask for, or else its usual ones. */
export function readSizes(args: string[], usual: number[], least: number): number[] {
  const sizes = args.map((arg) => {
    const size = Number(arg.replace(/[,_](?=\d{3}(\D|$))/g, ""));
    if (Number.isInteger(size) && size >= least) return size;
    throw new Refusal(`expected a part's name or a size of at least ${least}, not ${quote(arg)}`);
  });
  return sizes.length > 0 ? sizes : usual;
}

export function printTable(title: string, rows: (string | number)[][]): void {
  const cell = (value: string | number): string =>
    typeof value === "number" ? value.toLocaleString("en-US", { maximumSignificantDigits: 3 }) : value;
  const [head = [], ...body] = rows.map((row) => row.map(cell));
  const lines = [head, head.map(() => "---"), ...body].map((row) => `| ${row.join(" | ")} |`);
  console.log(`\n## ${title}\n\n${lines.join("\n")}`);
}
