import { SECOND } from "../../contract/units.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { type Attempt, gpusHeldBy, openAttempt, type Run } from "../../rules/runs/run.ts";
import { capsOf, refreshed } from "../../rules/scheduling/holders.ts";
import {
  type Holder,
  isSameTicket,
  isTicketOver,
  type PoolId,
  poolId,
  type Ticket,
  ticketText,
  userPool,
} from "../../rules/scheduling/ledger.ts";
import type { Context } from "../context.ts";
import { chargeTickets } from "../money/charges.ts";
import { readRuns } from "../runs/store.ts";
import { type OpenLedger, readLedger, readPools, updateHolders } from "./ledger.ts";
import { endTicket } from "./release.ts";

/** Far longer than a grant takes. */
const GRANTED_WITHIN = 30 * SECOND;

/**
 * Brings these tickets in these ledgers into line with their runs. It removes those that are over, undoes grants that
 * were left half made, copies a started run's facts, and lists it in caps that were set after it had started.
 * Says whether the given ledgers are out of date: it has written, or they list a ticket that is over, whoever removed it.
 */
export async function syncHolders(
  context: Context,
  pools: Map<PoolId, OpenLedger>,
  tickets: (Ticket & Pick<Holder, "grantedAt">)[],
  toDispatch: Set<PoolId>,
  exactly = false,
): Promise<boolean> {
  if (tickets.length === 0) return false;
  const { settings, clock } = context;
  const runs = await readRuns(
    context,
    tickets.map(({ id }) => id),
  );
  const over = new Map<string, Ticket>();
  const started = new Map<string, { run: Run; attempt: Attempt }>();
  for (const [key, holder] of new Map(tickets.map((each) => [ticketText(each), each]))) {
    const run = runs.get(holder.id);
    const attempt = run && openAttempt(run);
    const isAbandoned = !attempt && clock.now() - (holder.grantedAt ?? 0) > GRANTED_WITHIN;
    if (isTicketOver(run, holder.ticket) || (isAbandoned && (await endTicket(context, holder, toDispatch))))
      over.set(key, holder);
    else if (run && attempt) started.set(key, { run, attempt });
  }
  await chargeTickets(context, runs, [...over.values()]);

  const capsOn = (run: Run, attempt: Attempt): PoolId[] =>
    [
      ...(attempt.gpus > 0 ? capsOf(pools.get(poolId("group", attempt.group))) : []),
      ...(gpusHeldBy(attempt) > 0 ? [userPool(userOf(run) ?? "")] : []),
    ].filter((cap) => pools.has(cap));
  const synced = (pool: OpenLedger, holders: Holder[]): Holder[] => {
    const listed = new Set(holders.map(ticketText));
    const uncounted = [...started].filter(
      ([key, { run, attempt }]) => !listed.has(key) && capsOn(run, attempt).includes(pool.id),
    );
    const added = uncounted.map(([key, { run, attempt }]): Holder => {
      const seated = pools.get(poolId("group", attempt.group))?.holders.find((holder) => ticketText(holder) === key);
      return {
        id: run.id,
        ticket: attempt.ticket,
        slots: [],
        weight: pool.kind === "user" ? gpusHeldBy(attempt) : attempt.gpus,
        grantedAt: attempt.grantedAt,
        yields: seated?.yields,
        passed: seated?.passed,
      };
    });
    return [...holders, ...added]
      .filter((holder) => !over.has(ticketText(holder)))
      .map((holder) => {
        const { run, attempt } = started.get(ticketText(holder)) ?? {};
        if (!run || !attempt) return holder;
        const fresh = refreshed(holder, run, attempt, settings, clock.now(), exactly);
        if (pool.kind !== "group") return fresh;
        const all = [
          ...new Set([
            ...(holder.pools ?? []),
            ...Object.keys(attempt.limits).map((name) => poolId("limit", name)),
            ...capsOn(run, attempt),
          ]),
        ];
        return {
          ...fresh,
          gpus: (!attempt.isVacated && attempt.gpus) || undefined,
          pools: all.length > 0 ? all : undefined,
        };
      });
  };

  let wrote = false;
  for (const pool of [...pools.values()].sort((a, b) => Number(a.kind === "group") - Number(b.kind === "group"))) {
    if (!pool.stored || !(await updateHolders(context, pool.id, (holders) => synced(pool, holders), pool.stored)))
      continue;
    wrote = true;
    const left = pool.holders.filter((holder) => over.has(ticketText(holder)));
    for (const id of [pool.id, ...left.flatMap((holder) => holder.pools ?? [])]) toDispatch.add(id);
  }
  return wrote || over.size > 0;
}

/** Tells the ledgers of a started run that it will end at another time. */
export async function retime(
  context: Context,
  id: string,
  { group, ticket }: Attempt,
  toDispatch: Set<PoolId>,
): Promise<void> {
  const holder = (await readLedger(context, "group", group))?.holders.find((each) =>
    isSameTicket(each, { id, ticket }),
  );
  if (holder)
    await syncHolders(
      context,
      await readPools(context, [poolId("group", group), ...(holder.pools ?? [])]),
      [holder],
      toDispatch,
      true,
    );
}
