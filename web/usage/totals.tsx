import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { dollars, hours, number, percent } from "../format.ts";
import { Table } from "../parts/layout.tsx";
import { colourOf } from "./bars.ts";
import type { Breakdown, Unit } from "./series.ts";
import { nameOf, type Split } from "./words.ts";

const ROWS_AT_FIRST = 10;

/** The period's sums, which are also the chart's legend. */
export function Totals({ breakdown, split, unit }: { breakdown: Breakdown; split: Split; unit: Unit }): VNode {
  const { totals, series } = breakdown;
  const [showsAll, setShowsAll] = useState(false);
  const sumOf = (of: Unit) => totals.reduce((sum, total) => sum + total[of], 0);
  const whole = sumOf(unit);
  const shown = showsAll ? totals : totals.slice(0, ROWS_AT_FIRST);
  return (
    <Table kind="totals" headings={[split.title, ">GPU hours", ">Estimated dollars", ">Of total"]}>
      {shown.map((total, rank) => (
        <tr key={JSON.stringify(total.name)}>
          <td class="wide">
            <span class="swatch" style={{ background: colourOf(Math.min(rank, series.length - 1)) }} />
            <bdi class={total.name === null ? "muted" : undefined}>{nameOf(total, split)}</bdi>
          </td>
          <td class="figure">{hours(total.gpuHours)}</td>
          <td class="figure">{dollars(total.usd)}</td>
          <td class="figure muted">{whole > 0 && percent(total[unit] / whole)}</td>
        </tr>
      ))}
      {totals.length > 1 && (
        <tr class="sum">
          <td class="wide">
            Total{" "}
            {shown.length < totals.length && (
              <button type="button" class="quiet" onClick={() => setShowsAll(true)}>
                Show all {number(totals.length)}
              </button>
            )}
          </td>
          <td class="figure">{hours(sumOf("gpuHours"))}</td>
          <td class="figure">{dollars(sumOf("usd"))}</td>
          <td />
        </tr>
      )}
    </Table>
  );
}
