import { SECOND } from "../../../shared/contract/units.ts";
import type { Policy } from "../../../shared/rules/money/policy.ts";
import { type Run, specOf } from "../../../shared/rules/runs/run.ts";
import { isSameTicket, ticketText } from "../../../shared/rules/scheduling/ledger.ts";
import { isBarred } from "../../../shared/rules/sets/barrier.ts";
import { mayBeBarred } from "./balances.ts";
import type { Scene } from "./check.ts";

/** Without faults, no request takes longer, so a run that has been queued for this long is known to every dispatcher. */
export const QUEUED_FOR_SURE = 3 * SECOND;

export function takesTurns({ fairShare, users }: Policy): boolean {
  return fairShare && Object.keys(users).length > 0;
}

/** Those at peers take nothing here. */
export function workersOf({ given }: Run): number {
  const here = (given.parties ? Object.values(given.parties) : [{ at: given.at, replicas: 1 }]).filter(({ at }) => !at);
  return here.reduce((sum, { replicas = 1 }) => sum + replicas, 0);
}

export function gpusOf(run: Run): number {
  const { gpus = 0, nodes = 1 } = run.given;
  return workersOf(run) * nodes * gpus;
}

/** Of runs that are alike in all this, no later one can fit a gap that an earlier one does not. */
export function laneOf(run: Run): string {
  const { given, setLimits } = run;
  return JSON.stringify([
    given.group ?? "default",
    Object.entries(given.limits ?? {}).sort(),
    setLimits,
    given.parties && workersOf(run),
    given.slots ?? 1,
    given.gpus,
    given.gpuMemory,
    given.nodes,
    given.timeout,
    given.preemptible,
  ]);
}

/** Who could have had a run's room instead. Only for worlds without faults. */
export class Line {
  private readonly queuedSince = new Map<string, number>();

  constructor(private readonly scene: Scene) {}

  runWritten(before: Run | undefined, run: Run): void {
    if (before?.ticket !== run.ticket) this.queuedSince.set(run.id, this.scene.world.clock.now());
  }

  /**
   * The runs like this one that still wait, and that neither a budget nor another user's own cap may hold back. The room
   * that a run has made by preempting is its own, against all of its priority.
   */
  passedBy(run: Run): Run[] {
    const { world, records } = this.scene;
    const known = world.clock.now() - QUEUED_FOR_SURE;
    const lane = laneOf(run);
    const isCapped = ({ user = "", given }: Run): boolean =>
      user !== run.user &&
      !!given.gpus &&
      records.policies.from(known).some(({ users }) => users[user]?.maxGpus !== undefined);
    const isPromised = records.promised.has(ticketText(run));
    return records.runs().filter((other) => {
      if (isPromised && specOf(other).priority === specOf(run).priority) return false;
      if (other.status !== "queued" || (this.queuedSince.get(other.id) ?? known) >= known) return false;
      // A cancel or `failFast` bars a set's runs before they are told.
      if (isBarred(other, records.barrier(other.id))) return false;
      // The runs of one batch are told in any order.
      const isGranted = records.ledgers
        .get(`group#${other.given.group ?? "default"}`)
        ?.holders.some((holder) => isSameTicket(holder, other));
      return !isGranted && laneOf(other) === lane && !isCapped(other) && !mayBeBarred(this.scene, other, known);
    });
  }
}
