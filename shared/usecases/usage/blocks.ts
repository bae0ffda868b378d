import { isRun, readEntries } from "../../engine/runs/store.ts";
import { readPlan } from "../../engine/sets/plans.ts";
import { tallyKey, tallyOf } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { Run } from "../../rules/runs/run.ts";
import { memberId, type Plan } from "../../rules/sets/plan.ts";
import { type RunSet, sweepStepIds } from "../../rules/sets/set.ts";
import { MARK_LENGTH } from "../../rules/usage-cursor.ts";

/** As in a page of a tally, which is written whenever one of its members moves. */
const BLOCK_SIZE = 100;
const tally = new Table<unknown>();

/** Runs that are read together. */
export interface Block {
  /** Which set, where 0 is the submission and the rest are its steps that are sweeps, and the first member. */
  path: number[];
  size: number;
  /** Changes when one of them gets or leaves its slots, even if it comes back to the same status. */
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
  const { pk, prefix } = tallyOf(set.id);
  const pages = set.total > BLOCK_SIZE ? await tally.all(ports, pk, { prefix }) : undefined;
  for (let start = first; start < set.total; start += BLOCK_SIZE) {
    const page = pages?.find(({ key }) => key.sk === tallyKey(set.id, start / BLOCK_SIZE).sk);
    const size = Math.min(BLOCK_SIZE, set.total - start);
    yield {
      path: [index, start],
      size,
      mark: pages && hashOf([set.id, start, page?.revision ?? ""], MARK_LENGTH),
      async read() {
        const ids = Array.from({ length: size }, (_, offset) => memberId(plan, set, start + offset));
        return (await readEntries(ports, ids)).filter(isRun).map(({ value }) => value);
      },
    };
  }
}
