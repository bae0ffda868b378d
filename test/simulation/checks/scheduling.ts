import { isDeepStrictEqual } from "node:util";
import type { Budget } from "../../../shared/contract/schema/money.ts";
import { isActive } from "../../../shared/contract/schema/status.ts";
import { setOf } from "../../../shared/rules/runs/id.ts";
import { type Run, specOf } from "../../../shared/rules/runs/run.ts";
import type { Holder, Ledger } from "../../../shared/rules/scheduling/ledger.ts";
import { schedule } from "../../../shared/rules/scheduling/schedule.ts";
import type { Snapshot, Waiter } from "../../../shared/rules/scheduling/snapshot.ts";
import { earliest, givesWay, lacking, type Places, referenceSchedule } from "../reference.ts";
import { turnOf } from "../team.ts";
import { appliesToRun, spentBudgets } from "./balances.ts";
import type { Check, Scene } from "./check.ts";
import { takesTurns } from "./line.ts";
import { areRivals, firstInLine, hasRivals, orderOf, PROMISED, rankings, standingOf } from "./standing.ts";

/** Without faults, whatever a write sets off has been done by then. */
const QUIET_AFTER = 1_500;

/** Something that a waiter has been led to expect, and since when. */
interface Hope {
  waiter: Waiter;
  since: number;
}

/** Dispatchers read 16 runs at first, and a sweep's runs lie together by their needs. `why` promises nothing beyond them. */
function mayBeUnread({ waiters }: Snapshot, waiter: Waiter): boolean {
  const isUnlike = ({ id, units, duration }: Waiter): boolean =>
    setOf(id) !== undefined &&
    setOf(id) === setOf(waiter.id) &&
    !isDeepStrictEqual([units, duration], [waiter.units, waiter.duration]);
  return waiters.filter(isUnlike).length >= 16;
}

/** Nothing idles, no reservation slips, and nobody is preempted in vain. These are promised only without faults. */
export function scheduling(scene: Scene): Check {
  const { world, records } = scene;
  if (!world.isFaultFree) return {};
  let [writtenAt, checkedAt, freedAt] = [0, 0, 0];
  /** What lets a waiter down without breaking a promise. With an `order`, only the waiters after that. */
  const upsets: { at: number; order?: string; turn?: string }[] = [];
  let lastSpent = "[]";
  const promises = new Map<string, Hope & { at: number }>();
  const preemptors = new Map<string, Hope>();
  /** The highest that each run has had, since an edit can lower it just after a dispatcher has read it. */
  const priorities = new Map<string, number>();
  const stands = ({ waiter, since }: Hope): boolean => {
    const run = records.run(waiter.id);
    const byTurns = takesTurns(records.policies.current);
    const isUpset =
      policyChangedAt() >= since ||
      upsets.some(
        ({ at, order = "", turn }) =>
          at >= since &&
          (order < waiter.order || (byTurns && waiter.score !== PROMISED && areRivals({ order, turn }, waiter))),
      );
    return run?.status === "queued" && run.ticket === waiter.ticket && !isUpset;
  };
  const policyChangedAt = (): number => records.policies.history.at(-1)?.since ?? 0;
  const without = (standing: Snapshot, spent: Budget[]): Snapshot => {
    const isBarred = (run: Run | undefined): boolean => spent.some((budget) => run && appliesToRun(budget, run));
    return { ...standing, waiters: standing.waiters.filter(({ id }) => !isBarred(records.run(id))) };
  };

  const checkCaps = ({ caps, capacities, occupants }: Snapshot): void => {
    for (const cap of [...capacities.keys()].filter((pool) => caps.has(pool) || pool.startsWith("user#"))) {
      const uncounted = occupants.find(
        ({ id, units }) => units[cap] && !records.ledgers.get(cap)?.holders.some((holder) => holder.id === id),
      );
      if (uncounted) world.fail(`cap: ${cap} does not count run ${uncounted.id}`);
    }
  };

  const findIdle = (standing: Snapshot, places: Places): string | undefined => {
    const startsAt = (now: number) => referenceSchedule({ ...standing, now }, places).filter(({ cards }) => cards);
    // A holder that outlasts its expected end counts as gone, so a gap can seem to open by the clock alone.
    const overruns = standing.occupants.map(({ endsBy }) => endsBy).filter((at) => at <= standing.now);
    const before = overruns.length > 0 ? Math.max(...overruns) - 1 : standing.now;
    const [idle] = startsAt(before).length > 0 ? startsAt(standing.now) : [];
    if (idle) return `run ${idle.id} could start without delaying a reservation`;
    const preemptor = firstInLine(standing, places).find((waiter) => {
      const staying = standing.occupants.filter((occupant) => !givesWay(occupant, waiter));
      return lacking(standing, staying, waiter).length === 0;
    });
    return preemptor && `run ${preemptor.id} could start by preempting`;
  };

  /** Some order of the turns, and some choice of the budgets that may seem spent, must account for the room that is free. */
  const checkNothingIdles = (standing: Snapshot, perhapsSpent: Budget[]): void => {
    world.count(standing.standings ? "queues checked under fair share" : "queues checked");
    const choices = perhapsSpent.reduce<Budget[][]>(
      (some, one) => some.flatMap((each) => [each, [...each, one]]),
      [[]],
    );
    const worlds = choices.map((spent) => without(standing, spent));
    const isAccountedFor = worlds.some((each) => rankings(each).some((places) => !findIdle(each, places)));
    if (!isAccountedFor) world.fail(`idle: ${findIdle(standing, new Map())}`);
    for (const hope of preemptors.values())
      if (stands(hope)) world.fail(`in vain: run ${hope.waiter.id} preempted others, and has not started`);
    preemptors.clear();
  };

  /** It holds the scheduler to the very promises that `why` would make. */
  const checkNoSlip = (standing: Snapshot): void => {
    for (const [id, promise] of promises) {
      const at = earliest(standing, standing.occupants, promise.waiter);
      if (!stands(promise)) promises.delete(id);
      else if (at > Math.max(promise.at, standing.now))
        world.fail(`slip: the reservation of run ${id} moved by ${at - promise.at} ms`);
    }
    for (const decision of schedule(standing).decisions) {
      if (decision.kind !== "wait" || decision.startsBy === undefined) continue;
      const { waiter } = decision;
      if (mayBeUnread(standing, waiter)) continue;
      world.count("reservations checked");
      promises.set(waiter.id, { waiter, since: standing.now, at: earliest(standing, standing.occupants, waiter) });
    }
  };

  const checkPreemption = (victim: Run, by: string): void => {
    world.count("preemptions");
    const standing = standingOf(scene);
    const occupant = standing.occupants.find(({ id }) => id === victim.id);
    const waiters = standing.waiters.map((each) =>
      each.id === by && standing.standings ? { ...each, score: PROMISED } : each,
    );
    const waiter = firstInLine({ ...standing, waiters }).find(({ id }) => id === by);
    if (!victim.given.preemptible) world.fail(`preempted: run ${victim.id} is not preemptible`);
    const isOutranked = (priorities.get(by) ?? Infinity) > specOf(victim).priority;
    if (occupant && !isOutranked && !occupant.passed?.includes(by))
      world.fail(`preempted: run ${victim.id} has no lower priority than run ${by}`);
    // The dispatcher went by what it had read a moment ago.
    const hope = waiter && { waiter, since: standing.now - QUIET_AFTER };
    if (!hope || !occupant || !stands(hope)) return;
    if (!givesWay(occupant, hope.waiter)) world.fail(`preempted: run ${victim.id} need not give way to run ${by}`);
    if (
      freedAt < hope.since &&
      !hasRivals(standing, hope.waiter) &&
      lacking(standing, standing.occupants, hope.waiter).length === 0
    )
      world.fail(`in vain: run ${by} had room without run ${victim.id}`);
    preemptors.set(by, hope);
  };

  return {
    entryWritten() {
      writtenAt = world.clock.now();
    },

    granted({ id }) {
      const standing = standingOf(scene);
      // A cap that has only just been set may have been too late for this grant.
      const lately = standing.now - QUIET_AFTER;
      if (policyChangedAt() > lately || upsets.some(({ at, order }) => order === undefined && at > lately)) return;
      checkCaps({ ...standing, occupants: standing.occupants.filter((occupant) => occupant.id === id) });
    },

    runWritten(before, run) {
      const now = world.clock.now();
      if (run.status === "queued" && (before?.status !== "queued" || before.ticket !== run.ticket))
        upsets.push({ at: now, order: orderOf(run), turn: turnOf(world.team, run.user) });
      priorities.set(run.id, Math.max(priorities.get(run.id) ?? -Infinity, specOf(run).priority));
      if (before && isActive(before.status) && !isActive(run.status)) freedAt = now;
      const [was, is] = [before, run].map((each) => each?.attempts.at(-1)?.requeue?.by);
      if (is !== undefined && was === undefined) checkPreemption(run, is);
    },

    ledgerWritten(_, before, after) {
      writtenAt = world.clock.now();
      const shape = (ledger: Ledger | undefined) => JSON.stringify([ledger?.size, ledger?.paused, ledger?.gpusOf]);
      const isLater = ({ id, endsBy = 0 }: Holder) =>
        before?.holders.some((earlier) => earlier.id === id && (earlier.endsBy ?? 0) < endsBy);
      if ((before && (shape(before) !== shape(after) || after?.holders.some(isLater))) || (!before && after?.gpusOf))
        upsets.push({ at: writtenAt });
    },

    passEnded() {
      if (world.team) writtenAt = world.clock.now();
    },

    everySecond() {
      writtenAt = Math.max(writtenAt, policyChangedAt());
      if (checkedAt >= writtenAt || world.clock.now() < writtenAt + QUIET_AFTER) return;
      checkedAt = world.clock.now();
      const standing = standingOf(scene);
      checkCaps(standing);
      const isPreempting = standing.occupants.some(
        ({ id }) => records.run(id)?.attempts.at(-1)?.verdict && records.run(id)?.given.preemptible,
      );
      const { surely, perhaps } = spentBudgets(scene);
      const free = without(standing, surely);
      const isUnsure = without(free, perhaps).waiters.length < free.waiters.length;
      const spent = JSON.stringify([...surely, ...(isUnsure ? perhaps : [])]);
      // A change lets down only the earlier hopes, and a doubt also those of this moment.
      if (isUnsure || spent !== lastSpent) upsets.push({ at: isUnsure ? checkedAt : checkedAt - 1 });
      lastSpent = spent;
      if (isPreempting || free.waiters.length === 0) return;
      checkNothingIdles(free, isUnsure ? perhaps : []);
      checkNoSlip(free);
    },
  };
}
