import type { EnvironmentReport } from "../../contract/api/views.ts";
import { counted } from "../../contract/units.ts";

interface Asked {
  run?: string;
  /** Left out where the reader has no such flag. */
  override?: boolean;
}

/** A report in sentences, for the CLI and the dashboard. */
export function reportSentences(report: EnvironmentReport, { run, override }: Asked): string[] {
  const { reached, bySlot = 0, hidden = 0, same = 0, ownValue, running, partial, change } = report;
  const runs = (count: number): string => counted(count, "run");
  const isInherited = run === undefined;
  const later = isInherited && hidden + bySlot === 0 ? ", and any queued from now on" : "";
  const soFar = !isInherited && change?.done === false ? " so far. The rest follow by themselves" : "";
  const whose = isInherited ? "the own value of" : "a party's value in";
  const replaced = isInherited ? (change?.changed ?? 0) : ownValue;
  const leaves = override === undefined ? "It" : "Without --override, it";
  return [
    `Reached ${partial ? "at least " : ""}${runs(reached)}${later}${soFar}.`,
    bySlot > 0 && `For ${runs(bySlot)}, it depends on the slot.`,
    hidden > 0 && `A value of the group or slot hides it from ${runs(hidden)}.`,
    same > 0 && `It makes no difference to ${runs(same)}.`,
    !override && ownValue > 0 && `${leaves} does not replace ${whose} ${runs(ownValue)}.`,
    override && replaced > 0 && `Replaced ${whose} ${runs(replaced)}.`,
    running > 0 && `Too late for ${runs(running)} already running.`,
    partial &&
      "So many runs are live that only the oldest were counted and checked for size. The edit applies to the others too.",
  ].filter((sentence) => typeof sentence === "string");
}
