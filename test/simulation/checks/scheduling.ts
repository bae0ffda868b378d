import { isActive } from "../../../shared/contract/schema/status.ts";
import { type Run, specOf } from "../../../shared/rules/runs/run.ts";
import type { Holder, Ledger } from "../../../shared/rules/scheduling/ledger.ts";
import { schedule } from "../../../shared/rules/scheduling/schedule.ts";
import type { Snapshot, Waiter } from "../../../shared/rules/scheduling/snapshot.ts";
import { earliest, givesWay, lacking, referenceSchedule } from "../reference.ts";
import type { Check, Scene } from "./check.ts";
import { firstInLine, orderOf, standingOf } from "./standing.ts";

/** Without faults, whatever a write sets off has been done by then. */
const QUIET_AFTER = 1_500;

/** Something that a waiter has been led to expect, and since when. */
interface Hope {
  waiter: Waiter;
  since: number;
}

/** Nothing idles, no reservation slips, and nobody is preempted in vain. These are promised only without faults. */
export function scheduling(scene: Scene): Check {
  const { world, records } = scene;
  if (!world.isFaultFree) return {};
  let [writtenAt, checkedAt, freedAt] = [0, 0, 0];
  /** What lets a waiter down without breaking a promise. With an `order`, only the waiters after that. */
  const upsets: { at: number; order?: string }[] = [];
  const promises = new Map<string, Hope & { at: number }>();
  const preemptors = new Map<string, Hope>();
  /** The highest that each run has had, since an edit can lower it just after a dispatcher has read it. */
  const priorities = new Map<string, number>();
  const stands = ({ waiter, since }: Hope): boolean => {
    const run = records.run(waiter.id);
    const isUpset = upsets.some(({ at, order = "" }) => at >= since && order < waiter.order);
    return run?.status === "queued" && run.ticket === waiter.ticket && !isUpset;
  };

  const checkCaps = ({ caps, occupants }: Snapshot): void => {
    for (const cap of caps) {
      const uncounted = occupants.find(
        ({ id, units }) => units[cap] && !records.ledgers.get(cap)?.holders.some((holder) => holder.id === id),
      );
      if (uncounted) world.fail(`cap: ${cap} does not count run ${uncounted.id}`);
    }
  };

  const checkNothingIdles = (standing: Snapshot): void => {
    world.count("queues checked");
    const startsAt = (now: number) => referenceSchedule({ ...standing, now }).filter(({ cards }) => cards);
    // A holder that outlasts its expected end counts as gone, so a gap can seem to open by the clock alone.
    const overruns = standing.occupants.map(({ endsBy }) => endsBy).filter((at) => at <= standing.now);
    const before = overruns.length > 0 ? Math.max(...overruns) - 1 : standing.now;
    const [idle] = startsAt(before).length > 0 ? startsAt(standing.now) : [];
    if (idle) world.fail(`idle: run ${idle.id} could start without delaying a reservation`);
    for (const waiter of firstInLine(standing)) {
      const staying = standing.occupants.filter((occupant) => !givesWay(occupant, waiter));
      if (lacking(standing, staying, waiter).length === 0)
        world.fail(`idle: run ${waiter.id} could start by preempting`);
    }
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
      world.count("reservations checked");
      promises.set(waiter.id, { waiter, since: standing.now, at: earliest(standing, standing.occupants, waiter) });
    }
  };

  const checkPreemption = (victim: Run, by: string): void => {
    world.count("preemptions");
    const standing = standingOf(scene);
    const occupant = standing.occupants.find(({ id }) => id === victim.id);
    const waiter = firstInLine(standing).find(({ id }) => id === by);
    if (!victim.given.preemptible) world.fail(`preempted: run ${victim.id} is not preemptible`);
    const isOutranked = (priorities.get(by) ?? Infinity) > specOf(victim).priority;
    if (occupant && !isOutranked && !occupant.passed?.includes(by))
      world.fail(`preempted: run ${victim.id} has no lower priority than run ${by}`);
    // The dispatcher went by what it had read a moment ago.
    const hope = waiter && { waiter, since: standing.now - QUIET_AFTER };
    if (!hope || !occupant || !stands(hope)) return;
    if (!givesWay(occupant, hope.waiter)) world.fail(`preempted: run ${victim.id} need not give way to run ${by}`);
    if (freedAt < hope.since && lacking(standing, standing.occupants, hope.waiter).length === 0)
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
      if (upsets.some(({ at, order }) => order === undefined && at > standing.now - QUIET_AFTER)) return;
      checkCaps({ ...standing, occupants: standing.occupants.filter((occupant) => occupant.id === id) });
    },

    runWritten(before, run) {
      const now = world.clock.now();
      if (run.status === "queued" && (before?.status !== "queued" || before.ticket !== run.ticket))
        upsets.push({ at: now, order: orderOf(run) });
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

    everySecond() {
      if (checkedAt >= writtenAt || world.clock.now() < writtenAt + QUIET_AFTER) return;
      checkedAt = world.clock.now();
      const standing = standingOf(scene);
      checkCaps(standing);
      const isPreempting = standing.occupants.some(
        ({ id }) => records.run(id)?.attempts.at(-1)?.verdict && records.run(id)?.given.preemptible,
      );
      if (isPreempting || standing.waiters.length === 0) return;
      checkNothingIdles(standing);
      checkNoSlip(standing);
    },
  };
}
