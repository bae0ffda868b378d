import type { ChangeView } from "../../contract/api/views.ts";
import type { RunEdit, Selection } from "../../contract/schema/change.ts";
import { Table } from "../../ports/table.ts";
import { type Deed, detailOf } from "../../rules/people/deed.ts";
import type { Author } from "../../rules/people/principal.ts";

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
  /** It acts as them, with the rights that they have at each page. Without one it is Slotwise's own. */
  author?: Author;
  caller?: string;
  /** Its stored idempotency key, which goes when it does. */
  key?: string;
  cursor?: Cursor;
  done: boolean;
  changed: number;
  unchanged: number;
  othersLeft?: number;
  notes: ChangeView["notes"];
}

export const changes = new Table<Change>();

export function viewOfChange({ number, done, changed, unchanged, othersLeft, notes }: Change): ChangeView {
  return { id: `c-${number}`, done, changed, unchanged, othersLeft: othersLeft || undefined, notes };
}

export function deedOfChange({ number, selection, action: { kind, ...given } }: Change): Deed {
  const [only, second] = selection.ids ?? [];
  const isOne = only !== undefined && second === undefined;
  const detail = detailOf({ ...given, endedBefore: undefined, ...selection, ids: isOne ? undefined : selection.ids });
  return { action: kind, target: isOne ? only : `c-${number}`, detail };
}
