import { bounds } from "../shared/contract/bounds.ts";
import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { printTable, readSizes } from "./measure.ts";
import { fill, GROUP, perGrant, queued, spec } from "./virtual/queue.ts";

const SLOTS = 8;
const RUNS_IN_A_SWEEP = 10;

const KINDS: Record<string, (sweep: number) => SpecInput> = {
  Plain: () => ({}),
  "With `--max-concurrent 2`": () => ({ maxConcurrent: 2 }),
  "Each with a named limit of 2": (sweep) => ({ limits: { [`limit-${sweep}`]: 1 } }),
};

export async function measureLanes(args: string[]): Promise<void> {
  const sizes = readSizes(args, [10, 100, 1_000], SLOTS);
  const rows: (string | number)[][] = [
    ["Sweeps", "Queued", "Table calls", "Read units", "CPU with the stand-ins', ms"],
  ];
  // Once unreported, so that the first row does not pay for compiling.
  await grantAmong(SLOTS, () => ({}));
  for (const [name, kind] of Object.entries(KINDS)) {
    for (const size of sizes) {
      const { calls, readUnits, cpuMilliseconds } = await grantAmong(size, kind);
      rows.push([name, size, calls, readUnits, cpuMilliseconds]);
    }
  }
  printTable("One grant, from a job's end until the next one runs", rows);

  const deployment = await queued(bounds.holders, [spec({ count: bounds.holders })]);
  const { writeUnitsByPartition } = await deployment.count(() => fill(deployment, bounds.holders));
  const inAll = [...writeUnitsByPartition.values()].reduce((sum, units) => sum + units);
  printTable("Filling 1,000 slots at once", [
    ["Write units on the group's ledger", "Write units in all"],
    [writeUnitsByPartition.get(`group#${GROUP}`) ?? 0, inAll].map((units) => units.toLocaleString("en-US")),
  ]);
}

async function grantAmong(sweeps: number, kind: (sweep: number) => SpecInput) {
  const specs = Array.from({ length: sweeps }, (_, sweep) => spec({ count: RUNS_IN_A_SWEEP, ...kind(sweep) }));
  const deployment = await queued(SLOTS, specs);
  await fill(deployment, SLOTS);
  return perGrant(deployment);
}
