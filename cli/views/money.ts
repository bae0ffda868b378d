import type { BudgetView, PolicyView, UsageReport, UsageRow } from "../../client/index.ts";
import { ANY_GPU, type Dimension } from "../../shared/contract/schema/money.ts";
import { formatDuration } from "../../shared/contract/units.ts";
import { csv } from "../csv.ts";
import { type Column, details, table } from "../table.ts";
import { pairs } from "./entries.ts";

const KEYS = {
  user: "user",
  project: "project",
  group: "group",
  "gpu-type": "gpuType",
  day: "day",
} as const satisfies Record<Dimension, keyof UsageRow>;

/** Two decimals, and more for an amount that would otherwise read as nothing. */
function amount(value: number): string {
  const digits = value > 0 && value < 0.1 ? Math.min(6, 1 - Math.floor(Math.log10(value))) : 2;
  const text = value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: digits });
  return value > 0 && Number(text) === 0 ? "<0.000001" : text;
}

/** An amount that somebody has set is not rounded. */
function exact(value: number, minimumFractionDigits = 0): string {
  return value.toLocaleString("en-US", { minimumFractionDigits, maximumFractionDigits: 20 });
}

export function describePolicy({ fairShare, halfLife, gpuPrices }: PolicyView): string {
  const { [ANY_GPU]: any, ...byType } = gpuPrices;
  const others = Object.keys(byType).length > 0 ? "other GPUs" : "any GPU";
  const prices = [...Object.entries(byType), ...(any === undefined ? [] : [[others, any] as const])].map(
    ([type, usd]) => `$${exact(usd, 2)} an hour for ${type}`,
  );
  return details([
    ["fair share", fairShare ? "on" : "off"],
    ["half-life", formatDuration(halfLife)],
    ["gpu prices", prices[0] ?? "none set"],
    ...prices.slice(1).map((price): [string, string] => ["", price]),
  ]);
}

export function usageTable(rows: UsageRow[], by: Dimension[]): string {
  const sum = (key: "gpuHours" | "usd") => rows.reduce((total, row) => total + row[key], 0);
  const total: UsageRow = { gpuHours: sum("gpuHours"), usd: sum("usd") };
  const colour = (row: UsageRow) => (row === total ? "bold" : undefined);
  const names = by.map(
    (dimension, index): Column<UsageRow> => ({
      title: dimension.replace("-", " "),
      cell: (row) => (row !== total ? (row[KEYS[dimension]] ?? "(none)") : index === 0 ? "(total)" : ""),
      colour,
      shrinkTo: 12,
    }),
  );
  return table(rows.length > 1 ? [...rows, total] : rows, [
    ...names,
    { title: "gpu hours", cell: ({ gpuHours }) => amount(gpuHours), colour, isRightAligned: true },
    { title: "usd", cell: ({ usd }) => amount(usd), colour, isRightAligned: true },
  ]);
}

/** With the names and values of the JSON. */
export function usageCsv(rows: UsageRow[], by: Dimension[]): string {
  const keys = [...by.map((dimension) => KEYS[dimension]), "gpuHours", "usd"] as const;
  return csv([[...keys], ...rows.map((row) => keys.map((key) => row[key]))]);
}

export function usageCaption({ since, until }: UsageReport): string {
  const days = since === until ? since : `${since} to ${until}`;
  return `${days}, in whole days of UTC. Dollars are estimates, at the rate that each job started with.`;
}

export function budgetTable(budgets: BudgetView[]): string {
  const scope = ({ user, project, group }: BudgetView) =>
    pairs(Object.fromEntries(Object.entries({ user, project, group }).filter(([, value]) => value !== null)));
  const use = ({ used, usd, gpuHours }: BudgetView) =>
    usd === null ? `${amount(used)} of ${exact(gpuHours ?? 0)} GPU hours` : `$${amount(used)} of $${exact(usd, 2)}`;
  return table(budgets, [
    { title: "budget", cell: ({ name }) => name },
    { title: "for", cell: (budget) => scope(budget) || "everyone", shrinkTo: 12 },
    { title: "used", cell: use },
    { title: "per", cell: ({ per }) => per },
    { title: "then", cell: ({ then }) => then },
    { title: "resets", cell: ({ resetsAt }) => `${resetsAt.slice(0, 10)} UTC` },
    { title: "state", cell: ({ spent }) => (spent ? "spent" : ""), colour: () => "red" },
  ]);
}
