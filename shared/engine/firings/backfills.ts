import type { BackfillView } from "../../contract/api/schedule-views.ts";
import type { Overlap } from "../../contract/schema/schedule.ts";
import { Table } from "../../ports/table.ts";
import type { Rule } from "../../rules/schedules/rule.ts";

export interface Backfill extends BackfillView {
  /** As it was when the backfill was asked for. */
  rule: Rule;
  overlap: Overlap;
  createdAt: number;
  /** Every time up to this one has been delivered. */
  cursor: number;
}

export const backfills = new Table<Backfill>();

export function isOver({ status }: Backfill): boolean {
  return status === "done" || status === "stopped";
}
