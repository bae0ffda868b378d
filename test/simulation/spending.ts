import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import { type Holder, isSameTicket, type Ledger, ticketText } from "../../shared/rules/scheduling/ledger.ts";
import { runOf, type SimulatedJob } from "./job.ts";
import type { Records } from "./records.ts";
import { CPU_USD_PER_HOUR } from "./team.ts";
import type { World } from "./world.ts";

/** A step's timeout, and the longest that a request is late. */
const SUBMIT_TAKES = MINUTE + 20 * SECOND;

export interface Payer {
  user?: string;
  project?: string;
  group: string;
}

/** One holder's time in its group's ledger. */
export interface Grant {
  ledger: string;
  holder: Holder;
  /** Whatever it went by was read after this. */
  decidedAt: number;
  writtenAt: number;
  releasedAt?: number;
  meters: Meter[];
}

/** What one job costs and who pays, and when the tables learnt of its start and end. */
export interface Meter {
  job: SimulatedJob;
  payer: Payer;
  grant?: Grant;
  /** They differ only if a price changed while it was being submitted. */
  usdPerHour: { least: number; most: number };
  startSeenAt?: number;
  endSeenAt?: number;
  /** When Batch first answered without it, and when it was next heard of. */
  missing?: Stretch;
}

/** It is not counted for the time in which Batch denies it. Gives the end of what has been counted ever since an instant. */
export function undeniedUntil({ missing }: Meter, since: number): number {
  return missing && missing.to >= since ? missing.from : Infinity;
}

/** What has really been used, worked out from Batch's jobs and with none of the scheduler's sums. */
export class Spending {
  readonly meters = new Map<string, Meter>();
  readonly grants = new Map<string, Grant>();
  /** The passes of the reconciler that succeeded, and the requests that set a budget. Each counts the running jobs. */
  readonly accruals: { beganAt: number; endedAt: number; sets?: number }[] = [];

  constructor(
    private readonly world: World,
    private readonly records: Records,
  ) {}

  ledgerWritten(
    name: string,
    before: Ledger | undefined,
    after: Ledger | undefined,
    decidedAt: number,
  ): Record<"granted" | "released", Grant[]> {
    const now = this.world.clock.now();
    const onlyIn = (one: Ledger | undefined, other: Ledger | undefined): Holder[] =>
      (name.startsWith("group#") ? (one?.holders ?? []) : []).filter(
        (holder) => !other?.holders.some((each) => isSameTicket(each, holder)),
      );
    const released = onlyIn(before, after).flatMap((holder) => this.grants.get(ticketText(holder)) ?? []);
    for (const grant of released) grant.releasedAt = now;
    const granted = onlyIn(after, before).map((holder) => ({
      ledger: name,
      holder,
      decidedAt,
      writtenAt: now,
      meters: [],
    }));
    for (const grant of granted) this.grants.set(ticketText(grant.holder), grant);
    return { granted, released };
  }

  jobSubmitted(job: SimulatedJob): void {
    const { env } = job;
    const run = this.records.run(runOf(job));
    const attempt = run?.attempts.find(({ number }) => String(number) === env.SLOTWISE_ATTEMPT);
    const grant = attempt && this.grants.get(ticketText({ id: runOf(job), ticket: attempt.ticket }));
    const payer = { user: env.OWNER, project: env.PROJECT, group: env.SLOTWISE_GROUP ?? "" };
    const since = Math.max(job.createdAt - SUBMIT_TAKES, grant?.writtenAt ?? 0);
    const meter = { job, payer, grant, usdPerHour: this.ratesOf(job, since) };
    this.meters.set(job.id, meter);
    grant?.meters.push(meter);
  }

  runWritten({ attempts }: Run): void {
    const now = this.world.clock.now();
    for (const { id, startedAt, endedAt, missingSince } of attempts
      .flatMap(({ jobs }) => jobs)
      .flatMap(({ copies }) => copies)) {
      const meter = this.meters.get(id);
      if (!meter || meter.endSeenAt !== undefined) continue;
      // Twins share one rate, which is that of the latest submit.
      if (meter.job.wasHidden) meter.usdPerHour = this.ratesOf(meter.job, meter.grant?.writtenAt ?? 0);
      if (startedAt !== undefined) meter.startSeenAt ??= now;
      if (missingSince !== undefined) meter.missing = { from: meter.missing?.from ?? missingSince, to: Infinity };
      else if (meter.missing?.to === Infinity) meter.missing.to = now;
      if (endedAt !== undefined) meter.endSeenAt = now;
    }
  }

  private ratesOf({ gpus, nodes, queue }: SimulatedJob, since: number): Meter["usdPerHour"] {
    const rates = this.records.policies
      .from(since)
      .map(({ gpuPrices }) =>
        gpus > 0 ? gpus * (gpuPrices[queue] ?? gpuPrices.default ?? 0) : CPU_USD_PER_HOUR * (nodes || 1),
      );
    return { least: Math.min(...rates), most: Math.max(...rates) };
  }
}

export interface Stretch {
  from: number;
  to: number;
}

/** The hours that lie in all of these stretches. */
export function hoursIn(...stretches: Stretch[]): number {
  const length = Math.min(...stretches.map(({ to }) => to)) - Math.max(...stretches.map(({ from }) => from));
  return Math.max(0, length) / (60 * MINUTE);
}

export function stretchOf({ startedAt = Infinity, stoppedAt = Infinity }: SimulatedJob): Stretch {
  return startedAt === Infinity ? { from: 0, to: 0 } : { from: startedAt, to: stoppedAt };
}

export function payerOf({ given }: Run): Payer {
  return { user: given.env?.OWNER ?? undefined, project: given.project, group: given.group ?? "default" };
}
