import { counted } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { type OpenLedger, readLedger, readLedgers } from "../../engine/slots/ledger.ts";
import { countAhead, queueEntryOf } from "../../engine/slots/queue.ts";
import type { Run } from "../../rules/runs/run.ts";
import { fullLimits } from "../../rules/slots/choose.ts";
import { usedOf } from "../../rules/slots/ledger.ts";

const MOST_COUNTED = 2_000;
const MOST_HOLDERS_NAMED = 4;

function holdersOf({ holders }: OpenLedger): string {
  const named = holders.slice(0, MOST_HOLDERS_NAMED).map(({ id }) => id);
  const more = holders.length - named.length;
  return `${holders.length === 1 ? "run" : "runs"} ${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

/** What a queued run waits for, as the rest of a sentence that begins with the run. */
export async function explainQueued(context: Context, run: Run): Promise<string> {
  const entry = queueEntryOf(run).value;
  const name = entry.group;
  const group = await readLedger(context, "group", name);
  if (!group) return `is queued in group ${name}, which has been removed`;
  const resize = (slots: number): string => `\`slotwise group set ${name} --parallel ${slots}\``;
  if (group.paused) return `waits because group ${name} is paused; \`slotwise group resume ${name}\` lets it go on`;
  if (entry.slots > group.capacity) {
    return `needs ${counted(entry.slots, "slot")}, but group ${name} now has ${group.capacity}; ${resize(entry.slots)} makes room`;
  }

  const limits = await readLedgers(context, "limit", Object.keys(entry.limits));
  const limit = limits.get(fullLimits(entry, limits)[0] ?? "");
  if (limit && run.setLimits.includes(limit.name)) {
    return `waits because its max-concurrent of ${limit.capacity} is taken by ${holdersOf(limit)}; it goes on as they end`;
  }
  if (limit) {
    const held =
      limit.holders.length > 0
        ? `${usedOf(limit)} of ${limit.capacity} is held by ${holdersOf(limit)}`
        : `its size is ${limit.capacity}`;
    return `needs ${entry.limits[limit.name]} of limit ${limit.name}, but ${held}; \`slotwise limit set ${limit.name} SIZE\` raises it`;
  }

  const ahead = await countAhead(context, entry, MOST_COUNTED);
  const position =
    ahead === 0 ? "next" : `${ahead === MOST_COUNTED ? "behind more than " : "behind "}${counted(ahead, "run")}`;
  const needs = entry.slots > 1 ? ` and needs ${entry.slots} slots` : "";
  const slots =
    group.holders.length > 0
      ? `, where ${holdersOf(group)} ${group.holders.length === 1 ? "holds" : "hold"} ${usedOf(group)} of ${counted(group.capacity, "slot")}`
      : "";
  const advice =
    ahead > 0
      ? `\`slotwise edit ${run.id} --priority N\` moves it up`
      : `${resize(usedOf(group) + entry.slots)} starts it now`;
  return `is ${position} in the queue of group ${name}${needs}${slots}; ${advice}`;
}
