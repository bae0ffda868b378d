import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { UsageReport } from "../../shared/contract/api/money-routes.ts";
import { usePolled } from "../api/queries.ts";
import { useHasUsers } from "../api/viewer.ts";
import { utcDay } from "../format.ts";
import { useChoice, useTitle } from "../navigation.ts";
import { Card, Segments, Select } from "../parts/layout.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Budgets } from "../usage/budgets.tsx";
import { UsageChart } from "../usage/chart.tsx";
import { periodsAt, queryOf } from "../usage/periods.ts";
import { breakDown, type Unit } from "../usage/series.ts";
import { Totals } from "../usage/totals.tsx";
import { SPLITS, type Split, UNIT_TITLES } from "../usage/words.ts";

const UNITS: [string, string][] = [
  ["", "GPU hours"],
  ["usd", "Dollars"],
];

export function UsagePage(): VNode {
  useTitle("Usage");
  const [period, setPeriod] = useChoice("period");
  const [by, setBy] = useChoice("by");
  const [unitChoice, setUnit] = useChoice("unit");
  const [byUser, byProject] = SPLITS;
  const usual = useHasUsers() ? byUser : byProject;
  const split = SPLITS.find((each) => each.by === by) ?? usual;
  const unit = unitChoice === "usd" ? "usd" : "gpuHours";
  const report = usePolled(
    "getUsageReport",
    { query: { ...queryOf(period, Date.now()), by: [split.by, "day"] } },
    { slowness: 6 },
  );
  const splits = SPLITS.map((each) => [each.by, each.title] as const);
  const tools = (
    <>
      <Segments label="By" value={split.by} options={splits} onChange={setBy} />
      <Segments label="Unit" value={unit === "usd" ? unit : ""} options={UNITS} onChange={setUnit} />
    </>
  );
  return (
    <>
      <header class="heading">
        <h1>Usage</h1>
        <Select label="Period" value={period} options={periodsAt(Date.now(), period)} onChange={setPeriod} />
      </header>
      <Card title={`${UNIT_TITLES[unit]} by day`} tools={tools}>
        <Loaded query={report}>{(data) => <Report report={data} split={split} unit={unit} />}</Loaded>
        <footer class="muted">
          Dollars are estimates, at the rate that each job started with. Days and budgets' periods turn at midnight UTC.
        </footer>
      </Card>
      <Budgets />
    </>
  );
}

function Report({ report, split, unit }: { report: UsageReport; split: Split; unit: Unit }): VNode {
  const breakdown = useMemo(() => breakDown(report, split.column, unit), [report, split, unit]);
  const days = `from ${utcDay(report.since)} to ${utcDay(report.until)}`;
  if (breakdown.totals.length === 0) return <Empty title={`No usage ${days}`} />;
  return (
    <>
      {breakdown.totals.some((total) => total[unit] > 0) ? (
        <UsageChart {...{ breakdown, split, unit }} />
      ) : unit === "usd" ? (
        <Empty
          title={`Nothing that ran ${days} had a price`}
          hint="An admin sets one for later jobs with `slotwise policy set --gpu-price USD`."
        />
      ) : (
        <Empty title={`Nothing that ran ${days} had a GPU`} />
      )}
      <Totals key={split.by} {...{ breakdown, split, unit }} />
    </>
  );
}
