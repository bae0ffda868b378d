import { readFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { PEER_MUTANTS } from "./federation/mutants.ts";
import { loadSimulation } from "./load.ts";
import { MUTANTS } from "./mutants.ts";
import { RESULT_MUTANTS } from "./result-mutants.ts";
import { TEAM_MUTANTS } from "./team-mutants.ts";

const QUICK_SEEDS = 16;
const QUICK_PEER_SEEDS = 10;

let simulate: Awaited<ReturnType<typeof loadSimulation>>;
beforeAll(async () => {
  simulate = await loadSimulation();
});

it("keeps every promise under faults", { timeout: 120_000 }, async () => {
  const faults = new Set<string>();
  const wanted = ["crash", "stall", "lost reply", "dropped event", "lost host"];
  // Any change to the scheduler moves the faults, so it goes on until it has met these.
  const goesOn = (seed: number): boolean =>
    seed <= QUICK_SEEDS || (seed <= 4 * QUICK_SEEDS && wanted.some((fault) => !faults.has(fault)));
  for (let seed = 1; goesOn(seed); seed++) {
    const result = await simulate(seed);
    expect(result.violation, `npm run simulate -- --seed ${seed}`).toBeUndefined();
    for (const fault of Object.keys(result.faults)) faults.add(fault);
  }
  expect([...faults]).toEqual(expect.arrayContaining(wanted));
});

it("keeps the promises between peers", { timeout: 120_000 }, async () => {
  const withPeers = await loadSimulation(undefined, true);
  const seen = new Set<string>();
  for (let seed = 1; seed <= QUICK_PEER_SEEDS; seed++) {
    const { violation, counts, faults } = await withPeers(seed);
    expect(violation, `npm run simulate -- --peers --seed ${seed}`).toBeUndefined();
    for (const name of Object.keys({ ...counts, ...faults })) seen.add(name);
  }
  const expected = ["jobs of remote parties", "jobs of whole runs at peers", "lost message", "late message"];
  expect([...seen]).toEqual(expect.arrayContaining(expected));
});

it("replays a seed call for call", async () => {
  const traceOf = async (seed: number) => {
    const lines: string[] = [];
    // Task tokens are random, and nothing depends on their value.
    await simulate(seed, (line) => lines.push(line.replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, "token")));
    return lines.join("\n");
  };
  const [first, other, again] = [await traceOf(3), await traceOf(4), await traceOf(3)];
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});

it("has mutants that still fit the source, and refuses one that does not", async () => {
  const mutants = Object.values({ ...MUTANTS, ...TEAM_MUTANTS, ...RESULT_MUTANTS, ...PEER_MUTANTS });
  for (const { file, from } of mutants.flatMap((mutant) => mutant.edits)) {
    expect(readFileSync(file, "utf8").split(from), `${file}: ${from}`).toHaveLength(2);
  }
  const stale = { file: "shared/engine/scheduling/release.ts", from: "no such code", to: "" };
  await expect(loadSimulation({ breaks: /./, edits: [stale] })).rejects.toThrow("`no such code`");
});
