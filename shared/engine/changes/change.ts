import type { ChangeView } from "../../contract/api/views.ts";
import type { RunEdit, Selection } from "../../contract/schema/change.ts";
import { Table } from "../../ports/table.ts";

export interface SpecEdit extends RunEdit {
  /** Variables that the parties lose their own values of. */
  overridden?: string[];
}

export type Action =
  | { kind: "cancel" | "hold" | "release" | "requeue" }
  | { kind: "rerun"; force: boolean; fresh?: boolean }
  | ({ kind: "edit" } & SpecEdit)
  /** Drops runs' own values, so that they inherit these variables. */
  | { kind: "inherit"; names: string[] }
  /** `expire` is retention's clean, after which a run's idempotency key may be used again. */
  | { kind: "clean"; endedBefore: number; expire?: boolean };

/** Where a change goes on: at a position in `selection.ids` or at a submission's id, and at a run's path in there. */
export interface Cursor {
  at: number;
  path?: number[];
  /** The set at `at` has been cancelled whole and counted, and only its resync is left. */
  barred?: boolean;
}

/** A change to many runs: one stored item, worked off in repeatable pages. */
export interface Change {
  number: number;
  createdAt: number;
  selection: Selection;
  action: Action;
  /** Its stored idempotency key, which goes when it does. */
  key?: string;
  cursor?: Cursor;
  done: boolean;
  changed: number;
  unchanged: number;
  notes: ChangeView["notes"];
}

export const changes = new Table<Change>();

export function viewOfChange({ number, done, changed, unchanged, notes }: Change): ChangeView {
  return { id: `c-${number}`, done, changed, unchanged, notes };
}
