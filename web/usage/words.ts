import type { Dimension } from "../../shared/contract/schema/money.ts";
import { dollars, hours, number } from "../format.ts";
import type { Column, Series, Total, Unit } from "./series.ts";

export interface Split {
  by: Dimension;
  column: Column;
  title: string;
  /** What to call usage that has no value in the column. */
  unnamed: string;
}

export const SPLITS: [Split, Split, ...Split[]] = [
  { by: "user", column: "user", title: "User", unnamed: "no user" },
  { by: "project", column: "project", title: "Project", unnamed: "no project" },
  { by: "group", column: "group", title: "Group", unnamed: "no group" },
  { by: "gpu-type", column: "gpuType", title: "GPU type", unnamed: "no GPU, or type not stated" },
];

export const UNIT_TITLES: Record<Unit, string> = { gpuHours: "GPU hours", usd: "Estimated dollars" };

export function figureIn(unit: Unit, amount: number): string {
  return unit === "usd" ? dollars(amount) : hours(amount);
}

export function amountIn(unit: Unit, amount: number): string {
  return unit === "usd" ? dollars(amount) : `${hours(amount)} GPU hours`;
}

export function nameOf({ name }: Total, { unnamed }: Split): string {
  return name ?? `(${unnamed})`;
}

export function titleOf({ totals: [first, ...rest] }: Series, split: Split): string {
  return first && rest.length === 0 ? nameOf(first, split) : `${number(rest.length + 1)} others`;
}
