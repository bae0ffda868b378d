import { isRun, readEntries } from "../../engine/runs/store.ts";
import { readPlan } from "../../engine/sets/plans.ts";
import { readStatuses } from "../../engine/sets/tally.ts";
import type { TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Run } from "../../rules/runs/run.ts";
import { memberId, type Plan } from "../../rules/sets/plan.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { MARK_LENGTH } from "../../rules/usage-cursor.ts";

const BLOCK_SIZE = 100;

/** Runs that are read together. */
export interface Block {
  /** Which set, where 0 is the submission and the rest are its steps that are sweeps, and the first member. */
  path: number[];
  size: number;
  /** Changes with any of their statuses. There is none while one of them holds slots. */
  mark?: string;
  read(): Promise<Run[]>;
}

/** A submission's runs, from the block at `from` on. A sweep's tally tells which blocks have changed. */
export async function* blocksOf(ports: TablePorts, entry: Entry, from: number[]): AsyncGenerator<Block> {
  if (entry.kind === "run") return yield { path: [], size: 1, read: async () => [entry] };
  const plan = await readPlan(ports, entry.id);
  if (!plan) return;
  const sweeps = await readEntries(ports, sweepStepIds(entry));
  const stored = new Map(sweeps.map(({ value }) => [value.id, value]));
  const sets = [entry, ...sweepStepIds(entry).map((id) => stored.get(id))];
  const [firstSet = 0, firstMember = 0] = from;
  for (const [index, set] of sets.entries()) {
    if (index < firstSet || !set || set.kind === "run") continue;
    yield* memberBlocks(ports, plan, set, index, index === firstSet ? firstMember : 0);
  }
}

async function* memberBlocks(
  ports: TablePorts,
  plan: Plan,
  set: RunSet,
  index: number,
  first: number,
): AsyncGenerator<Block> {
  // A small set is not worth a mark.
  const statuses = set.total > BLOCK_SIZE ? await readStatuses(ports, set) : undefined;
  for (let start = first; start < set.total; start += BLOCK_SIZE) {
    const size = Math.min(BLOCK_SIZE, set.total - start);
    const own = statuses?.slice(start, start + size);
    yield {
      path: [index, start],
      size,
      mark: own && !own.includes("running") ? hashOf([set.id, set.generation, start, own], MARK_LENGTH) : undefined,
      async read() {
        const ids = Array.from({ length: size }, (_, offset) => memberId(plan, set, start + offset));
        return (await readEntries(ports, ids)).filter(isRun).map(({ value }) => value);
      },
    };
  }
}
