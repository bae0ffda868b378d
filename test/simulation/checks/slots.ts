import { type Holder, isSameTicket } from "../../../shared/rules/scheduling/ledger.ts";
import { attemptOf, runOf, type SimulatedJob, workerOf } from "../job.ts";
import { LIMITS } from "../specs.ts";
import type { Check, Scene } from "./check.ts";

function slotsOf({ env }: SimulatedJob): number[] {
  return (env.SLOTWISE_SLOTS ?? "").split(",").map(Number);
}

/** A slot has one owner, and none leaks. A hidden job is the one stated exception, so it holds no slot here. */
export function slots({ world, records, batch }: Scene): Check {
  /** The limits that a job counts against, by the name of their ledger. */
  const limitsOf = (job: SimulatedJob): { ledger: string; weight: number; most: number }[] => {
    const { env } = job;
    const cap = (set: string | undefined, most: string | undefined) =>
      most ? [{ ledger: `limit#${set}:max-concurrent`, weight: 1, most: Number(most) }] : [];
    const most = world.size.slots;
    return [
      ...LIMITS.map((name) => ({ ledger: `limit#${name}`, weight: Number(env[`WEIGHT_${name}`] ?? 0), most })),
      ...cap(runOf(job).replace(/\.\d+$/, ""), env.SWEEP_CAP),
      ...cap(runOf(job).split(".")[0], env.PIPELINE_CAP),
    ].filter(({ weight }) => weight > 0);
  };

  /** A live job is listed in every ledger that it counts against. */
  const checkHeld = (job: SimulatedJob): void => {
    const holders = (ledger: string) => records.ledgers.get(ledger)?.holders.filter(({ id }) => id === runOf(job));
    const hasSlots = holders(`group#${job.env.SLOTWISE_GROUP}`)?.some((holder) =>
      slotsOf(job).every((slot) => holder.slots.includes(slot)),
    );
    const lacking = limitsOf(job).find(({ ledger, weight }) => !holders(ledger)?.some((its) => its.weight === weight));
    if (hasSlots && !lacking) return;
    world.fail(`no leaks: ${job.id} of ${workerOf(job)} is live without its ${lacking?.ledger ?? "slots"}`);
  };

  /** Its ledger counts for nothing, and is brought up to date when the cap is set again. */
  const isLiftedCap = (ledger: string): boolean =>
    ledger.startsWith("user#") && records.policies.current.users[ledger.slice("user#".length)]?.maxGpus === undefined;

  return {
    jobSubmitted(job) {
      const others = [...batch.live].filter((other) => !other.wasHidden && workerOf(other) !== workerOf(job));
      for (const other of others.filter(({ env }) => env.SLOTWISE_GROUP === job.env.SLOTWISE_GROUP)) {
        const shared = slotsOf(job).find((slot) => slotsOf(other).includes(slot));
        if (shared !== undefined) world.fail(`one owner: ${workerOf(job)} and ${workerOf(other)} share slot ${shared}`);
      }
      const attempts = [...new Map([job, ...others].map((each) => [attemptOf(each), each])).values()];
      for (const { ledger, most } of limitsOf(job)) {
        const used = attempts
          .flatMap(limitsOf)
          .reduce((sum, each) => sum + (each.ledger === ledger ? each.weight : 0), 0);
        if (used > most) world.fail(`one owner: ${workerOf(job)} takes ${ledger} to ${used}`);
      }
      checkHeld(job);
    },
    ledgerWritten(name, before, after) {
      for (const job of batch.live) if (!job.wasHidden) checkHeld(job);
      // A new cap also lists the runs that had already started.
      const isGrant = (holder: Holder): boolean =>
        !before?.holders.some((other) => isSameTicket(holder, other)) &&
        !(after?.gpusOf && records.run(holder.id)?.attempts.some(({ ticket }) => ticket === holder.ticket));
      // The cards and users' caps have no size here, and families of their own.
      if (!after?.holders.some(isGrant) || !/^(group|limit)#/.test(name)) return;
      // A cap may still list half a grant in a group that it has just ceased to cover.
      const isUncovered = ({ id, ticket }: Holder): boolean => {
        const run = records.run(id);
        const isQueued = run?.status === "queued" && run.ticket === ticket;
        return isQueued && after.gpusOf?.includes(run.given.group ?? "default") === false;
      };
      const counted = after.holders.filter((holder) => !isUncovered(holder));
      const used = counted.reduce((sum, { weight }) => sum + weight, 0);
      if (used > (after.size ?? 0)) world.fail(`one owner: a grant took ${name} to ${used}, past ${after.size}`);
      if (after.paused) world.fail(`${name} granted a slot while it was paused`);
    },
    leftovers: () =>
      [...records.ledgers]
        .filter(([name]) => !isLiftedCap(name))
        .flatMap(([name, { holders }]) => holders.map(({ id }) => `${name} is held by ${id}`)),
  };
}
