import { isEnded, type Status } from "../../contract/schema/status.ts";
import { isNotFinite, type Value } from "./value.ts";

export interface Goal {
  name: string;
  /** Makes lower better. */
  sign: 1 | -1;
}

/** Reads `max:NAME` or `min:NAME`. */
export function goalOf(text: string): Goal {
  return { name: text.slice("max:".length), sign: text.startsWith("min:") ? 1 : -1 };
}

/** The goal that a sort stands for. A bare name is highest first, unless the goal says otherwise. */
export function goalForSort(sort: string | undefined, goal: string | undefined): string | undefined {
  if (sort === undefined || /^(max|min):./.test(sort)) return sort ?? goal;
  return goal !== undefined && goalOf(goal).name === sort ? goal : `max:${sort}`;
}

export interface Contender {
  status: Status;
  value: Value | undefined;
}

/** One that was pruned or failed may have left no model behind, whatever it reported. */
function isInRace(status: Status): boolean {
  return status === "succeeded" || !isEnded(status);
}

function tierOf({ status, value }: Contender): number {
  if (typeof value === "number") return isInRace(status) ? 0 : 1;
  return isNotFinite(value) ? 2 : value === undefined ? 4 : 3;
}

/** Best first: those in the race, the others, what is not finite, what is no number, and what is missing. */
export function byGoal({ sign }: Goal): (a: Contender, b: Contender) => number {
  return (a, b) =>
    tierOf(a) - tierOf(b) ||
    (typeof a.value === "number" && typeof b.value === "number" ? sign * (a.value - b.value) : 0);
}

/** Of equals, the first. */
export function bestOf<T extends Contender>(contenders: T[], goal: Goal): T | undefined {
  const compare = byGoal(goal);
  return contenders
    .filter((each) => tierOf(each) === 0)
    .reduce<T | undefined>((best, each) => (best && compare(best, each) <= 0 ? best : each), undefined);
}
