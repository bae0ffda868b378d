import { counted, formatDuration } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { readPools } from "../../engine/scheduling/ledger.ts";
import { aheadInOwnLanes, firstInLane, placeInQueue } from "../../engine/scheduling/queue.ts";
import type { Survey } from "../../engine/scheduling/survey.ts";
import { COMMON_TURN, goesBefore, type Rank, scoreOf, turnOf } from "../../rules/scheduling/fair-share.ts";
import { usedOf, userPool } from "../../rules/scheduling/ledger.ts";
import {
  gpusOf,
  type LaneNeeds,
  priorityIn,
  type QueueEntry,
  withPriority,
} from "../../rules/scheduling/queue-entry.ts";
import type { Standings } from "../../rules/scheduling/snapshot.ts";

const MOST_COUNTED = 2_000;

export interface Place {
  /** Such as `next in the queue of group default`. */
  position: string;
  /** Who goes first by fair share, and why. */
  fairShare?: string;
  /** The best order among the runs that go before it. */
  first?: string;
}

/** `survey` has been through `decide`. */
export async function placeInLine(context: Context, survey: Survey, entry: QueueEntry): Promise<Place> {
  const { standings } = survey.snapshot();
  const queue = `in the queue of group ${entry.group}`;
  const priority = priorityIn(entry.order);
  const turn = turnOf(entry);
  const counts = (other: QueueEntry): boolean => !survey.barOf(other);
  const others = standings ? await rivalsOf(context, survey, entry, standings) : [];
  if (!standings || others.length === 0) {
    const { ahead, first, isPartial } = await placeInQueue(context, entry, MOST_COUNTED, counts);
    const position = ahead > 0 ? `behind ${runs(ahead, isPartial)}` : isPartial ? "far back" : "next";
    return { position: `${position} ${queue}`, first };
  }

  const start = withPriority("#", priority);
  const higher = await placeInQueue(context, { ...entry, order: start, isSweepMember: false }, MOST_COUNTED, counts);
  const own = await aheadInOwnLanes(context, entry, MOST_COUNTED, counts);
  const rivals = others.filter((other) => goesBefore(rankOf(standings, other), rankOf(standings, entry))).map(turnOf);
  const behind = [
    ...(higher.ahead > 0 ? [`${runs(higher.ahead, higher.isPartial)} of higher priority`] : []),
    ...(own.ahead > 0 ? [`${runs(own.ahead, own.isPartial, "earlier run")} of ${nameOf(turn)}`] : []),
  ];
  const next = rivals.length > 0 || own.isPartial ? `waiting for the turn of ${nameOf(turn)}` : "next";
  return {
    position: `${behind.length > 0 ? `behind ${behind.join(" and ")}` : next} ${queue}`,
    fairShare: explainTurn(standings, turn, rivals, survey.accounts.policy.halfLife),
    first: higher.first ?? (own.ahead > 0 || own.isPartial || rivals.length > 0 ? start : undefined),
  };
}

function rankOf(standings: Standings, run: Pick<QueueEntry, "order" | "user" | "isNamed">): Rank {
  return { order: run.order, score: scoreOf(standings, turnOf(run)) };
}

/** The best run of each of the best two other turns that compete with this run at its priority, and are free to start. */
async function rivalsOf(
  context: Context,
  survey: Survey,
  entry: QueueEntry,
  standings: Standings,
): Promise<QueueEntry[]> {
  const priority = priorityIn(entry.order);
  const candidates = survey
    .queued()
    .filter((other) => turnOf(other) !== turnOf(entry) && priorityIn(other.order) === priority && !survey.barOf(other))
    .filter((other) => other.group === entry.group || (gpusOf(other) > 0 && gpusOf(entry) > 0))
    .sort((a, b) => (goesBefore(rankOf(standings, a), rankOf(standings, b)) ? -1 : 1));
  const caps = await readPools(context, [...survey.accounts.userCaps.keys()]);
  const isCapped = (run: LaneNeeds): boolean => {
    const cap = caps.get(userPool(run.user ?? ""));
    return (
      cap !== undefined && gpusOf(run) > 0 && usedOf(cap) + gpusOf(run) > (survey.accounts.userCaps.get(cap.id) ?? 0)
    );
  };
  const rivals = new Map<string, QueueEntry>();
  for (const candidate of candidates.filter((each) => !isCapped(each))) {
    if (rivals.size === 2) break;
    if (rivals.has(turnOf(candidate))) continue;
    const run = "id" in candidate ? candidate : await firstInLane(context, candidate, priority);
    if (run && !survey.barOf(run)) rivals.set(turnOf(run), run);
  }
  return [...rivals.values()];
}

function runs(count: number, isPartial: boolean, noun = "run"): string {
  return `${isPartial ? "at least " : ""}${counted(count, noun)}`;
}

function nameOf(turn: string): string {
  return turn === COMMON_TURN ? "those who are not users" : turn;
}

function explainTurn(standings: Standings, turn: string, [best, ...more]: string[], halfLife: number): string {
  const useOf = (who: string): string => {
    const share = standings.shares.get(who) ?? 1;
    return `${formatDuration(standings.used.get(who) ?? 0)} for ${nameOf(who)}${share === 1 ? "" : ` (share ${share})`}`;
  };
  const measure = `recent GPU time, with a half-life of ${formatDuration(halfLife)} and running jobs counted ahead, is`;
  if (best === undefined) return `by fair share it is the turn of ${nameOf(turn)}: ${measure} ${useOf(turn)}`;
  const others = more.length > 0 ? ", among others," : "";
  return `fair share puts ${nameOf(best)}${others} first: ${measure} ${useOf(best)} and ${useOf(turn)}`;
}
