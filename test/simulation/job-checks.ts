import type { ResolverInput } from "../../shared/contract/schema/schedule.ts";
import type { SimulatedJob } from "./batch.ts";
import type { Records } from "./records.ts";
import { LARGEST, LIMITS } from "./specs.ts";
import type { World } from "./world.ts";

export function runOf({ env }: SimulatedJob): string {
  return env.SLOTWISE_RUN_ID ?? "";
}

function attemptOf(job: SimulatedJob): string {
  return `${runOf(job)} attempt ${job.env.SLOTWISE_ATTEMPT}`;
}

function workerOf(job: SimulatedJob): string {
  return `${attemptOf(job)} worker ${job.env.SLOTWISE_PARTY ?? "main"}.${job.env.RANK ?? 0}`;
}

function slotsOf({ env }: SimulatedJob): number[] {
  return (env.SLOTWISE_SLOTS ?? "").split(",").map(Number);
}

/** The limits that a job counts against, by the name of their ledger. */
function limitsOf(job: SimulatedJob): { ledger: string; weight: number; most: number }[] {
  const { env } = job;
  const cap = (set: string | undefined, most: string | undefined) =>
    most ? [{ ledger: `limit#${set}:max-concurrent`, weight: 1, most: Number(most) }] : [];
  return [
    ...LIMITS.map((name) => ({ ledger: `limit#${name}`, weight: Number(env[`WEIGHT_${name}`] ?? 0), most: LARGEST })),
    ...cap(runOf(job).replace(/\.\d+$/, ""), env.SWEEP_CAP),
    ...cap(runOf(job).split(".")[0], env.PIPELINE_CAP),
  ].filter(({ weight }) => weight > 0);
}

/** The promises as jobs and resolvers see them. A hidden job is the one stated exception, so it holds no slot here. */
export class JobChecks {
  private readonly byWorker = new Map<string, SimulatedJob[]>();
  private readonly resolved = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly records: Records,
  ) {}

  resolverCalled({ schedule, scheduledTime, event, id }: ResolverInput): void {
    this.world.count("resolver calls");
    // Only its id tells one firing from the console from another.
    const firing = `${schedule} for ${event?.id ?? (id.includes("~") ? id : scheduledTime)}`;
    if (this.resolved.has(firing)) this.world.fail(`resolved once: the resolver was called twice by ${firing}`);
    this.resolved.add(firing);
  }

  jobSubmitted(job: SimulatedJob, live: Set<SimulatedJob>): void {
    const { world } = this;
    world.count("jobs");
    const earlier = this.byWorker.get(workerOf(job)) ?? [];
    this.byWorker.set(workerOf(job), [...earlier, job]);
    const twins = earlier.filter((other) => other.name === job.name || !other.lostItsHost);
    if (twins.length > 0) world.count("twins");
    const isExcused = (twin: SimulatedJob) => twin.wasHidden || earlier.some((other) => isReplaced(twin, other));
    if (!twins.every(isExcused)) world.fail(`one job per attempt: ${workerOf(job)} got a second job, ${job.id}`);

    const others = [...live].filter((other) => !other.wasHidden && workerOf(other) !== workerOf(job));
    for (const other of others) {
      const shared = slotsOf(job).find((slot) => slotsOf(other).includes(slot));
      if (shared !== undefined && other.env.SLOTWISE_GROUP === job.env.SLOTWISE_GROUP) {
        world.fail(`one owner: ${workerOf(job)} and ${workerOf(other)} share slot ${shared}`);
      }
      if (runOf(other) === runOf(job) && attemptOf(other) !== attemptOf(job)) {
        world.fail(`one job per attempt: ${attemptOf(job)} began while ${attemptOf(other)} was live`);
      }
    }
    const attempts = [...new Map([job, ...others].map((each) => [attemptOf(each), each])).values()];
    for (const { ledger, most } of limitsOf(job)) {
      const used = attempts
        .flatMap(limitsOf)
        .reduce((sum, each) => sum + (each.ledger === ledger ? each.weight : 0), 0);
      if (used > most) world.fail(`one owner: ${workerOf(job)} takes ${ledger} to ${used}`);
    }
    this.checkHeld(job);
  }

  /** A live job is listed in every ledger that it counts against. */
  checkHeld(job: SimulatedJob): void {
    const holders = (ledger: string) => this.records.ledgers.get(ledger)?.holders.filter(({ id }) => id === runOf(job));
    const hasSlots = holders(`group#${job.env.SLOTWISE_GROUP}`)?.some(({ slots }) =>
      slotsOf(job).every((slot) => slots.includes(slot)),
    );
    const lacking = limitsOf(job).find(({ ledger, weight }) => !holders(ledger)?.some((its) => its.weight === weight));
    if (hasSlots && !lacking) return;
    this.world.fail(`no leaks: ${job.id} of ${workerOf(job)} is live without its ${lacking?.ledger ?? "slots"}`);
  }
}

/** The job that counted was the hidden one, and it lost its host. */
function isReplaced(twin: SimulatedJob, other: SimulatedJob): boolean {
  return other.name === twin.name && other.wasHidden && other.lostItsHost === true;
}
