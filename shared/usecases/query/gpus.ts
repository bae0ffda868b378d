import type { GpuList } from "../../contract/api/views.ts";
import { Refusal } from "../../contract/errors.ts";
import { CARDS } from "../../contract/protocol.ts";
import type { Context } from "../../engine/context.ts";
import { readRuns } from "../../engine/runs/store.ts";
import { readLedger } from "../../engine/scheduling/ledger.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { cardsOf } from "../../rules/scheduling/room.ts";
import { nameOf } from "../../rules/spec/effective.ts";
import { listReservations } from "./reservations.ts";

export async function listGpus(context: Context): Promise<GpuList> {
  const { machine } = context;
  if (!machine) {
    throw new Refusal(
      "on AWS, Batch finds a host for each job, so there are no cards to list. `slotwise limit list` shows the GPU caps.",
    );
  }
  const [ledger, readings, reservations] = await Promise.all([
    readLedger(context, CARDS, ""),
    machine.inspect(),
    listReservations(context),
  ]);
  const cards = machine.cards().toSorted((a, b) => a.index - b.index);
  const owners = cards.map(
    ({ index, takenBy }) => ledger?.holders.find((holder) => cardsOf([holder]).includes(index))?.id ?? takenBy,
  );
  const runs = await readRuns(
    context,
    owners.filter((id) => id !== undefined),
  );
  const gpus = cards.map(({ index, memory, type, isAvoided }, position) => {
    const run = runs.get(owners[position] ?? "");
    const reading = readings.get(index);
    return {
      index,
      memory,
      type: type ?? null,
      run: owners[position] ?? null,
      name: run ? nameOf(run.given) : null,
      user: (run && (userOf(run) ?? run.submittedBy)) ?? null,
      reservedFor: reservations.find((each) => each.cards.includes(index))?.id ?? null,
      usedMemory: reading?.usedMemory ?? null,
      utilization: reading?.utilization ?? null,
      foreignMemory: reading?.foreignMemory ?? null,
      avoided: isAvoided ?? false,
    };
  });
  return { gpus };
}
