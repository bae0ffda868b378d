import { counted, formatDuration } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { aheadInOwnLanes, placeInQueue } from "../../engine/scheduling/queue.ts";
import type { Survey } from "../../engine/scheduling/survey.ts";
import { COMMON_TURN, scoreOf, turnOf } from "../../rules/scheduling/fair-share.ts";
import { gpusOf, priorityIn, type QueueEntry, withPriority } from "../../rules/scheduling/queue-entry.ts";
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
  const competes = (other: Pick<QueueEntry, "group" | "jobs">): boolean =>
    other.group === entry.group || (gpusOf(other) > 0 && gpusOf(entry) > 0);
  const others = survey
    .queued()
    .filter((other) => turnOf(other) !== turn && priorityIn(other.order) === priority)
    .filter((other) => competes(other) && !survey.barOf(other));
  if (!standings || others.length === 0) {
    const { ahead, first } = await placeInQueue(context, entry, MOST_COUNTED);
    return { position: `${ahead === 0 ? "next" : `behind ${runs(ahead)}`} ${queue}`, first };
  }

  const start = withPriority("#", priority);
  const higher = await placeInQueue(context, { ...entry, order: start, isSweepMember: false }, MOST_COUNTED);
  const own = await aheadInOwnLanes(context, entry, MOST_COUNTED);
  const score = scoreOf(standings, turn);
  const before = others.filter(
    (other) => (scoreOf(standings, turnOf(other)) - score || (other.order < entry.order ? -1 : 1)) < 0,
  );
  const rivals = [...new Set(before.map(turnOf))].sort((a, b) => scoreOf(standings, a) - scoreOf(standings, b));
  const behind = [
    ...(higher.ahead > 0 ? [`${runs(higher.ahead)} of higher priority`] : []),
    ...(own.ahead > 0
      ? [`${own.isPartial ? "at least " : ""}${counted(own.ahead, "earlier run")} of ${nameOf(turn)}`]
      : []),
  ];
  const next = rivals.length > 0 || own.isPartial ? `waiting for the turn of ${nameOf(turn)}` : "next";
  return {
    position: `${behind.length > 0 ? `behind ${behind.join(" and ")}` : next} ${queue}`,
    fairShare: explainTurn(standings, turn, rivals, survey.accounts.policy.halfLife),
    first: higher.first ?? (own.ahead > 0 || own.isPartial || rivals.length > 0 ? start : undefined),
  };
}

function runs(count: number): string {
  return `${count === MOST_COUNTED ? "more than " : ""}${counted(count, "run")}`;
}

function nameOf(turn: string): string {
  return turn === COMMON_TURN ? "those who are not users" : turn;
}

function explainTurn(standings: Standings, turn: string, [best, ...more]: string[], halfLife: number): string {
  const useOf = (who: string): string => {
    const share = standings.shares.get(who) ?? 1;
    return `${formatDuration(standings.used.get(who) ?? 0)} for ${nameOf(who)}${share === 1 ? "" : ` (share ${share})`}`;
  };
  const measure = `recent GPU time, with a half-life of ${formatDuration(halfLife)}, is`;
  if (best === undefined) return `by fair share it is the turn of ${nameOf(turn)}: ${measure} ${useOf(turn)}`;
  const others = more.length > 0 ? ` and ${counted(more.length, "other user")}` : "";
  return `fair share puts ${nameOf(best)}${others} first: ${measure} ${useOf(best)} and ${useOf(turn)}`;
}
