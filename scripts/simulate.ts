import { parseArgs } from "node:util";
import { loadSimulation } from "../test/simulation/load.ts";

const USAGE = "usage: npm run simulate -- [--peers] ([--seeds COUNT] [--from FIRST] | --seed SEED)";

function options(): { seed?: number; seeds: number; from: number; peers: boolean } {
  try {
    const text = { type: "string" } as const;
    const parsed = parseArgs({ options: { seed: text, seeds: text, from: text, peers: { type: "boolean" } } });
    const { peers = false, ...values } = parsed.values;
    const numbers = Object.entries(values).map(([name, value]) => {
      if (!/^\d{1,9}$/.test(value)) throw new Error(`--${name}: expected a whole number, not "${value}"`);
      return [name, Number(value)];
    });
    return { seeds: 1_000, from: 1, peers, ...Object.fromEntries(numbers) };
  } catch (error) {
    console.error(`error: ${(error as Error).message}\n${USAGE}`);
    process.exit(2);
  }
}

function add(totals: Map<string, number>, counts: Record<string, number>): void {
  for (const [name, count] of Object.entries(counts)) totals.set(name, (totals.get(name) ?? 0) + count);
}

function printTotals(totals: Map<string, number>): void {
  for (const [name, count] of [...totals].sort()) console.log(`${count.toLocaleString("en").padStart(13)}  ${name}`);
}

const { seed: replayed, seeds, from, peers } = options();
const simulate = await loadSimulation(undefined, peers);

if (replayed !== undefined) {
  const { violation } = await simulate(replayed, console.log);
  console.log(violation ? `seed ${replayed} fails: ${violation}` : `seed ${replayed} passes`);
  process.exitCode = violation ? 1 : 0;
} else {
  const [counts, faults] = [new Map<string, number>(), new Map<string, number>()];
  const began = performance.now();
  let failures = 0;
  for (let seed = from; seed < from + seeds; seed++) {
    const result = await simulate(seed);
    add(counts, result.counts);
    add(faults, result.faults);
    if (result.violation === undefined) continue;
    failures++;
    const replay = `npm run simulate -- ${peers ? "--peers " : ""}--seed ${seed}`;
    console.log(`seed ${seed} fails: ${result.violation}\n  replay it with: ${replay}`);
  }
  printTotals(counts);
  console.log(`\n${[...faults.values()].reduce((sum, count) => sum + count, 0).toLocaleString("en")} faults:`);
  printTotals(faults);
  const seconds = Math.round((performance.now() - began) / 1000);
  const cpuSeconds = Math.round((process.cpuUsage().user + process.cpuUsage().system) / 1e6);
  console.log(`\n${seeds - failures} of ${seeds} seeds passed in ${seconds} s (${cpuSeconds} s of CPU)`);
  process.exitCode = failures > 0 ? 1 : 0;
}
