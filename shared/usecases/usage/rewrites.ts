import { type Change, changes } from "../../engine/changes/change.ts";
import { CHANGES, changeKey } from "../../ports/keys.ts";
import type { TablePorts } from "../../ports/table.ts";

const CHANGES_PER_LOOK = 25;

/** A clean takes spans away and an edit may rename them, and neither passes through the slots. */
function rewritesHistory({ action }: Change): boolean {
  if (action.kind === "edit") return action.set?.name !== undefined || action.unset?.includes("name") === true;
  return action.kind === "clean";
}

/** The number of the change up to which a reading that begins now has nothing more to hear. */
export async function latestSettledChange(ports: TablePorts): Promise<number> {
  const { items } = await changes.page(ports, CHANGES, { reverse: true, limit: CHANGES_PER_LOOK });
  const unfinished = items.findLast(({ value }) => !value.done && rewritesHistory(value));
  return unfinished ? unfinished.value.number - 1 : (items[0]?.value.number ?? 0);
}

/** How far the changes after `seen` have settled, or undefined if one of them has outdated what was read. */
export async function followChanges(ports: TablePorts, seen: number): Promise<number | undefined> {
  const { items } = await changes.page(ports, CHANGES, { after: changeKey(seen).sk, limit: CHANGES_PER_LOOK });
  let settled = seen;
  for (const { value } of items) {
    if (rewritesHistory(value) && !value.done) break;
    if (rewritesHistory(value) && value.changed > 0) return undefined;
    settled = value.number;
  }
  return settled;
}
