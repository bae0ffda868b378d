import { SECOND } from "../../../shared/contract/units.ts";
import { type Run, specOf } from "../../../shared/rules/runs/run.ts";
import { ticketText } from "../../../shared/rules/scheduling/ledger.ts";
import { type Grant, stretchOf } from "../spending.ts";
import { turnOf } from "../team.ts";
import type { Check, Scene } from "./check.ts";
import { gpusOf, Line, laneOf, takesTurns } from "./line.ts";

/** What a job without GPUs counts as. */
const LEAST_GPUS = 0.1;
/** The weight of the latest job in the usual length, which begins as a second. */
const NOVELTY = 0.1;
/** In GPU seconds. The books forget a turn that has used less. */
const NEGLIGIBLE = 0.01;

/** GPU seconds that have faded, and the GPUs that are held. */
interface Use {
  past: number;
  held: number;
}

/**
 * Of two runs that are alike and of one priority, that of the turn with the lower score goes first. A score is worked
 * out from the jobs, as the least that the one turn's can have been and the most that the other's can.
 */
export function fairShare(scene: Scene): Check {
  const { world, records, spending } = scene;
  const { team } = world;
  if (!world.isFaultFree || !team?.hasUsers) return {};
  const line = new Line(scene);
  const turnOfRun = (run: Run | undefined): string | undefined => turnOf(team, run?.given.env?.OWNER ?? undefined);
  const grantsOf = (turn: string | undefined): Grant[] =>
    [...spending.grants.values()].filter(({ holder }) => holder.turn === turn);

  /** What is left at `at` of so many GPUs' seconds. */
  const faded = (gpus: number, from: number, to: number, at: number): number => {
    const left = (instant: number): number => 2 ** ((instant - at) / (team.halfLife * SECOND));
    return to > from ? (Math.max(gpus, LEAST_GPUS) * (left(to) - left(from)) * team.halfLife) / Math.LN2 : 0;
  };

  /** The grants of one write count against each other only within a lane, where their order is known. */
  const leastUse = (own: Grant, run: Run): Use => {
    const { decidedAt } = own;
    const accruedAt = spending.accruals.findLast(({ endedAt }) => endedAt < decidedAt)?.beganAt ?? 0;
    const use = { past: 0, held: 0 };
    for (const grant of grantsOf(turnOfRun(run)).filter((other) => other !== own)) {
      const { holder, writtenAt, releasedAt = Infinity } = grant;
      const other = records.run(holder.id);
      const isBeside = writtenAt === own.writtenAt && other !== undefined && laneOf(other) === laneOf(run);
      const isAlike = isBeside && specOf(other).priority === specOf(run).priority;
      // A dispatcher reads only the groups that compete with its own. What runs in others it knows from the last accrual.
      const isRead = grant.ledger === own.ledger || holder.pools?.some((pool) => own.holder.pools?.includes(pool));
      const knownUntil = isRead || releasedAt < decidedAt ? decidedAt : accruedAt;
      if (isRead && releasedAt === Infinity && (writtenAt < decidedAt || isAlike))
        use.held += holder.gpus ?? LEAST_GPUS;
      const parts = grant.meters.map(({ job, startSeenAt = Infinity }) => {
        const { from, to } = stretchOf(job);
        return faded(
          job.gpus,
          releasedAt < decidedAt ? from : startSeenAt,
          Math.min(to, knownUntil),
          world.clock.now(),
        );
      });
      // Until it is charged, an attempt without GPUs counts as one job.
      use.past += holder.gpus || releasedAt < decidedAt ? sum(parts) : Math.max(0, ...parts);
    }
    return use;
  };

  const mostUse = ({ decidedAt }: Grant, waiting: Run): Use => {
    const now = world.clock.now();
    const use = { past: 0, held: grantedElsewhere(waiting) + halfGranted(waiting) };
    for (const { holder, meters, releasedAt = Infinity } of grantsOf(turnOfRun(waiting))) {
      const isCharged = meters.every(({ endSeenAt }) => endSeenAt !== undefined);
      if (isCharged)
        use.past += sum(meters.map(({ job }) => faded(job.gpus, stretchOf(job).from, stretchOf(job).to, decidedAt)));
      // An accrual takes a job to run until its end is heard of.
      use.past += sum(
        meters.map(({ job, endSeenAt = 0 }) => faded(job.gpus, job.stoppedAt ?? 0, endSeenAt, decidedAt)),
      );
      if (releasedAt < decidedAt) continue;
      use.past += faded(holder.gpus ?? LEAST_GPUS * meters.length, holder.grantedAt ?? 0, now, decidedAt);
      use.held += holder.gpus ?? LEAST_GPUS;
    }
    return use;
  };

  /** The GPUs that the same dispatch may be granting this run's turn in the other group. */
  const grantedElsewhere = (waiting: Run): number => {
    const others = records
      .runs()
      .filter((run) => run.status === "queued" && turnOfRun(run) === turnOfRun(waiting))
      .filter((run) => specOf(run).group !== specOf(waiting).group);
    const [other] = others;
    const { size = 0, holders = [] } = (other && records.ledgers.get(`group#${specOf(other).group}`)) ?? {};
    const wanted = others.map((run) => gpusOf(run) || LEAST_GPUS).sort((a, b) => b - a);
    return sum(wanted.slice(0, Math.max(0, size - holders.length)));
  };

  /** The GPUs of this run's turn that were decided on together with the other's, and have no slot yet. */
  const halfGranted = (waiting: Run): number => {
    const listed = new Set([...records.ledgers.values()].flatMap(({ holders }) => holders.map(ticketText)));
    const isHalfGranted = (run: Run): boolean => listed.has(ticketText(run)) && !spending.grants.has(ticketText(run));
    const own = records.runs().filter((run) => turnOfRun(run) === turnOfRun(waiting) && isHalfGranted(run));
    return sum(own.map((run) => gpusOf(run) || LEAST_GPUS));
  };

  /** It depends on the order in which jobs were billed, and is at its extremes with the longest first and last. */
  const usualLengths = (decidedAt: number): number[] => {
    const ended = [...spending.meters.values()].filter(({ job, endSeenAt }) => job.startedAt && endSeenAt);
    const lengthsOf = (some: typeof ended): number[] =>
      some.map(({ job }) => (stretchOf(job).to - stretchOf(job).from) / SECOND).sort((a, b) => a - b);
    const usual = (lengths: number[]): number => lengths.reduce((mean, each) => mean + NOVELTY * (each - mean), 1);
    const sure = lengthsOf(ended.filter(({ grant }) => (grant?.releasedAt ?? Infinity) < decidedAt));
    const all = lengthsOf(ended);
    // Those that may not have been charged yet can be missing, and move it by no more than this.
    const kept = (1 - NOVELTY) ** (all.length - sure.length);
    return [usual(sure.toReversed()) * kept, usual(sure) + (1 - kept) * (all.at(-1) ?? 0)];
  };

  return {
    runWritten: (before, run) => line.runWritten(before, run),

    slotsGranted(grant) {
      const { policies } = records;
      const run = records.run(grant.holder.id);
      const isSteady = policies.changedAt(({ fairShare, users }) => [fairShare, users]) < grant.decidedAt;
      if (run?.ticket !== grant.holder.ticket || !isSteady || !takesTurns(policies.current)) return;
      // A turn for which room is being made has been counted as holding it.
      const holders = [...records.ledgers.values()].flatMap((ledger) => ledger.holders);
      if (holders.some((holder) => holder.yields?.leavesBy)) return;

      const rivals = line
        .passedBy(run)
        .filter((other) => turnOfRun(other) !== turnOfRun(run) && specOf(other).priority === specOf(run).priority);
      for (const other of new Map(rivals.map((each) => [turnOfRun(each), each])).values()) {
        world.count("turns compared");
        const score = (of: Run, { past, held }: Use, usual: number): number =>
          (past + held * usual) / (policies.current.users[turnOfRun(of) ?? ""]?.share ?? 1);
        const [own, theirs] = [leastUse(grant, run), mostUse(grant, other)];
        own.past -= NEGLIGIBLE;
        if (usualLengths(grant.decidedAt).every((usual) => score(run, own, usual) > score(other, theirs, usual))) {
          const uses = `${JSON.stringify(own)} against ${JSON.stringify(theirs)}`;
          world.fail(`fair share: run ${run.id} went before run ${other.id}, with ${uses}`);
        }
      }
    },
  };
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
