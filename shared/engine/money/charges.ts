import { billedKey, UNBILLED, unbilledKey } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { type Charge, chargeOf, isRated } from "../../rules/money/charge.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import type { Transition } from "../../rules/runs/transition.ts";
import { holderIds, type Ticket } from "../../rules/scheduling/ledger.ts";
import { groupNames } from "../groups/store.ts";
import { allAttempts, readRuns } from "../runs/store.ts";
import { readLedgers } from "../scheduling/ledger.ts";
import { priceList, readPolicy } from "./policy.ts";

/** A charge is stored as unbilled, and moved for good when it has been entered in the books and the daily sums. */
export const charges = new Table<Charge>();

async function chargesOf(ports: Ports, attempts: (readonly [Run, Attempt])[], now: number): Promise<Charge[]> {
  const areRated = attempts.every(([, attempt]) => isRated(attempt));
  const prices = priceList(ports, areRated ? { gpuPrices: {} } : await readPolicy(ports));
  return attempts.flatMap(([run, attempt]) => chargeOf(run, attempt, now, prices) ?? []);
}

function putUnbilled(ports: TablePorts, made: Charge[]): Promise<void> {
  return charges.putMany(
    ports,
    made.map((value) => ({ key: unbilledKey(value.id), value })),
  );
}

/** Charges the attempts that a write has ended. It can be repeated, since billing takes each charge once. */
export async function chargeEnded(ports: Ports, { before, after }: Transition): Promise<void> {
  if (after.kind !== "run") return;
  if (before?.kind !== "run") return chargeRuns(ports, [after]);
  const charged = before.attempts.findLast(({ endedAt }) => endedAt !== undefined)?.number ?? before.archived;
  const ended = after.attempts.filter(({ number, endedAt }) => number > charged && endedAt !== undefined);
  const attempts = ended.map((attempt) => [after, attempt] as const);
  if (attempts.length > 0) await putUnbilled(ports, await chargesOf(ports, attempts, ports.clock.now()));
}

/** Charges every ended attempt of these runs that has not been billed. */
export async function chargeRuns(ports: Ports, runs: Run[]): Promise<void> {
  const attempts: (readonly [Run, Attempt])[] = [];
  for (const run of runs)
    for (const attempt of await allAttempts(ports, run))
      if (attempt.endedAt !== undefined) attempts.push([run, attempt]);
  if (attempts.length === 0) return;
  await putUnbilled(ports, await notBilled(ports, await chargesOf(ports, attempts, ports.clock.now())));
}

/**
 * Comes before these tickets' holders are removed by anybody but the writer of their end, who may have died. An attempt
 * that is neither a holder nor a charge would be missing from reports and budgets.
 */
export async function chargeTickets(ports: Ports, runs: Map<string, Run>, tickets: Ticket[]): Promise<void> {
  const attempts = tickets.flatMap(({ id, ticket }) => {
    const run = runs.get(id);
    const attempt = run?.attempts.find((each) => each.ticket === ticket && each.endedAt !== undefined);
    return run && attempt ? [[run, attempt] as const] : [];
  });
  if (attempts.length > 0) await putUnbilled(ports, await chargesOf(ports, attempts, ports.clock.now()));
}

export async function notBilled(ports: TablePorts, some: Charge[]): Promise<Charge[]> {
  if (some.length === 0) return [];
  const billed = await charges.getMany(
    ports,
    some.map(({ day, id }) => billedKey(day, id)),
  );
  const ids = new Set(billed.map(({ value }) => value.id));
  return some.filter(({ id }) => !ids.has(id));
}

/** The runs that hold slots. */
export async function readHolders(ports: TablePorts): Promise<Run[]> {
  const groups = await readLedgers(ports, "group", await groupNames(ports));
  return [...(await readRuns(ports, holderIds(groups.values()))).values()];
}

/** What these runs' recent attempts have used so far. One that has ended holds its slots until it is charged. */
export function runningCharges(ports: Ports, runs: Run[], now: number): Promise<Charge[]> {
  const recent = runs.flatMap((run) => run.attempts.map((attempt) => [run, attempt] as const));
  return chargesOf(ports, recent, now);
}

/** The charges that wait to be billed, and those of `running` whose attempts have not been charged since. */
export async function openCharges(ports: TablePorts, running: Charge[] = []): Promise<Charge[]> {
  const waiting = (await charges.all(ports, UNBILLED)).map(({ value }) => value);
  return notBilled(ports, [...new Map([...running, ...waiting].map((charge) => [charge.id, charge])).values()]);
}
