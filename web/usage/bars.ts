import { BarController, BarElement, CategoryScale, Chart, LinearScale } from "chart.js";
import { axisStyle, resolveColour } from "../charts/theme.ts";
import { utcDay } from "../format.ts";
import type { Breakdown, Unit } from "./series.ts";

Chart.register(BarController, BarElement, CategoryScale, LinearScale);

export type Bars = Chart<"bar", number[], string>;

const TICKS: Record<Unit, Intl.NumberFormat> = {
  gpuHours: new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 }),
  usd: new Intl.NumberFormat("en-US", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: 8,
    trailingZeroDisplay: "stripIfInteger",
  }),
};

/** The colour of the series at this place, for a style sheet. */
export function colourOf(place: number): string {
  return `var(--series-${place + 1})`;
}

export function createBars(canvas: HTMLCanvasElement): Bars {
  return new Chart(canvas, {
    type: "bar",
    data: { datasets: [] },
    options: { animation: false, maintainAspectRatio: false, events: [] },
  });
}

/** Draws a stacked bar for each day, in the colours of the present theme. */
export function drawBars(bars: Bars, { days, series }: Breakdown, unit: Unit): void {
  const { ticks, line } = axisStyle(bars.canvas);
  bars.data = {
    labels: days.map(utcDay),
    datasets: series.map(({ amounts }, place) => ({
      data: amounts,
      backgroundColor: resolveColour(bars.canvas, colourOf(place)),
      maxBarThickness: 56,
    })),
  };
  bars.options.scales = {
    x: {
      stacked: true,
      grid: { display: false },
      border: line,
      ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 16 },
    },
    y: {
      stacked: true,
      grid: line,
      border: { display: false },
      ticks: { ...ticks, maxTicksLimit: 6, callback: (value) => TICKS[unit].format(Number(value)) },
    },
  };
  bars.update();
}

/** Where the day at this place is drawn, in pixels. */
export function bandOf(
  { chartArea }: Bars,
  place: number,
  days: number,
): Record<"top" | "height" | "left" | "width", number> {
  const width = chartArea.width / days;
  return { top: chartArea.top, height: chartArea.height, left: chartArea.left + place * width, width };
}
