import type { GroupView, LimitView } from "../../shared/contract/api/views.ts";
import { formatDuration } from "../../shared/contract/units.ts";
import { type Column, table } from "../table.ts";
import { pairs, slotList } from "./entries.ts";

const MOST_SLOTS_DRAWN = 16;

function slotPicture({ parallel, holders }: GroupView): string {
  const taken = new Set(holders.flatMap(({ slots }) => slots));
  const length = parallel <= MOST_SLOTS_DRAWN ? parallel : 0;
  return Array.from({ length }, (_, slot) => (taken.has(slot) ? "■" : "□")).join("");
}

function defaults({ timeout, retries, image, gpus, gpuType }: GroupView): string {
  const all = { timeout: timeout && formatDuration(timeout), retries, gpus, "gpu-type": gpuType, image };
  return pairs(Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined)));
}

function overflowOf({ overflow = [], overflowAfter }: GroupView): string {
  return (
    overflow.join() +
    (overflow.length > 0 && overflowAfter !== undefined ? ` after ${formatDuration(overflowAfter)}` : "")
  );
}

function variableNames({ env, slotEnv }: GroupView): string {
  return [...new Set([env, ...Object.values(slotEnv)].flatMap(Object.keys))].join(" ");
}

const SLOT_COLUMNS: Column<GroupView>[] = [
  { title: "group", cell: ({ name }) => name, shrinkTo: 16 },
  { title: "slots", cell: (group) => `${group.used}/${group.parallel} ${slotPicture(group)}`.trimEnd() },
  { title: "state", cell: ({ paused }) => (paused ? "paused" : ""), colour: () => "yellow" },
];

/** The groups' slots, and under them those of `limits` that cap their GPUs. */
export function slotTable(groups: GroupView[], limits: LimitView[] = []): string {
  const caps = limits.filter(({ gpusOf }) => groups.some(({ name }) => gpusOf?.includes(name)));
  return [table(groups, SLOT_COLUMNS), limitTable(caps)].filter(Boolean).join("\n\n");
}

export function groupTable(groups: GroupView[]): string {
  const holders = (group: GroupView) => group.holders.map(({ id, slots }) => `${slotList(slots)}:${id}`).join(" ");
  return table(groups, [
    ...SLOT_COLUMNS,
    { title: "slot:run", cell: holders, shrinkTo: 10 },
    { title: "users", cell: ({ users }) => users?.join(), shrinkTo: 10 },
    { title: "overflow", cell: overflowOf, shrinkTo: 10 },
    { title: "defaults", cell: defaults, shrinkTo: 10 },
    { title: "variables", cell: variableNames, shrinkTo: 10 },
  ]);
}

export function limitTable(limits: LimitView[]): string {
  const holders = (limit: LimitView) => limit.holders.map(({ id, weight }) => (weight > 1 ? `${id}×${weight}` : id));
  return table(limits, [
    { title: "limit", cell: ({ name }) => name },
    { title: "used", cell: ({ used, size }) => `${used}/${size}` },
    // A 0.1 deployment's answer has no such field.
    { title: "gpus of", cell: ({ gpusOf }) => gpusOf?.join(), shrinkTo: 10 },
    { title: "held by", cell: (limit) => holders(limit).join(" "), shrinkTo: 10 },
  ]);
}
