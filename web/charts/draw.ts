import {
  Chart,
  type ChartDataset,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
} from "chart.js";
import { resultText } from "../format.ts";
import { axisStyle, resolveColour } from "./theme.ts";

Chart.register(LinearScale, LineController, LineElement, LogarithmicScale, PointElement);

/** A `y` of null leaves a gap. */
export interface Mark {
  x: number;
  y: number | null;
  /** The run that it is of, where a figure shows several. */
  run?: string;
}

export type Emphasis = "strong" | "normal" | "muted";

export interface Figure {
  /** The first lies on top. */
  traces: { emphasis: Emphasis; marks: Mark[] }[];
  isJoined: boolean;
  /** With `categories`, an `x` is a place among them. */
  x: { name: string; isLog?: boolean; isWhole?: boolean; categories?: string[] };
  y: { name: string; isLog: boolean };
}

export type Drawing = Chart<"line", Mark[], string>;

const STYLES: Record<Emphasis, { width: number; radius: number }> = {
  strong: { width: 2.25, radius: 5 },
  normal: { width: 1.25, radius: 3.25 },
  muted: { width: 1, radius: 2.5 },
};
const MANY_MARKS = 500;
const LONGEST_LABEL = 16;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 5 });

interface Ticked {
  ticks: { value: number }[];
}

/** With a tick at each power of ten only. */
const LOG_SCALE = {
  type: "logarithmic",
  afterBuildTicks: (axis: Ticked) => {
    axis.ticks = axis.ticks.filter(({ value }) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9);
  },
} as const;

export function createDrawing(canvas: HTMLCanvasElement): Drawing {
  return new Chart<"line", Mark[], string>(canvas, {
    type: "line",
    data: { datasets: [] },
    options: { animation: false, maintainAspectRatio: false, events: [], layout: { padding: { top: 6, right: 6 } } },
  });
}

/** Draws in the colours of the present theme. */
export function draw(drawing: Drawing, figure: Figure): void {
  const { x, y, isJoined, traces } = figure;
  const { ticks, line } = axisStyle(drawing.canvas);
  const datasets = traces.map(({ emphasis, marks }): ChartDataset<"line", Mark[]> => {
    const { width, radius } = STYLES[emphasis];
    const colour = resolveColour(drawing.canvas, `var(--trace-${emphasis})`);
    // A line cannot show a point that has no neighbour.
    const isAlone = (at: number) => (marks[at - 1]?.y ?? marks[at + 1]?.y ?? null) === null;
    return {
      data: marks,
      showLine: isJoined,
      clip: false,
      borderColor: colour,
      borderWidth: width,
      borderJoinStyle: "round",
      backgroundColor: colour,
      pointBorderWidth: 0,
      pointRadius: isJoined
        ? marks.map((_, at) => (isAlone(at) ? width + 1 : 0))
        : marks.length > MANY_MARKS
          ? 1.5
          : radius,
    };
  });
  drawing.data = { datasets };
  const across = { grid: { display: false }, border: line };
  const up = { grid: line, border: { display: false }, ticks: { ...ticks, maxTicksLimit: 7, callback: tickText } };
  const xTicks = { ...ticks, maxRotation: 0, autoSkipPadding: 12, callback: tickText };
  drawing.options.scales = {
    x: x.categories
      ? { ...across, ...categoryScale(x.categories, xTicks) }
      : x.isLog
        ? { ...across, ...LOG_SCALE, ticks: xTicks }
        : { ...across, type: "linear", ticks: { ...xTicks, precision: x.isWhole ? 0 : undefined } },
    y: y.isLog ? { ...up, ...LOG_SCALE } : { ...up, type: "linear" },
  };
  drawing.update();
}

/** The library's own category scale finds a point's place by its label, and shortened labels may be alike. */
function categoryScale(categories: string[], ticks: object) {
  return {
    type: "linear",
    min: -0.5,
    max: categories.length - 0.5,
    afterBuildTicks: (axis: Ticked) => {
      axis.ticks = categories.map((_, value) => ({ value }));
    },
    ticks: {
      ...ticks,
      sampleSize: 20,
      callback: (place: number | string) => shortened(categories[Number(place)] ?? ""),
    },
  } as const;
}

function tickText(value: number | string): string {
  const size = Math.abs(Number(value));
  return size >= 1e4 && size < 1e15 ? COMPACT.format(Number(value)) : resultText(Number(value));
}

function shortened(label: string): string {
  const letters = [...label];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : label;
}

export interface Pointed {
  mark: Mark;
  left: number;
  top: number;
}

/** The drawn mark that is nearest to a place on the canvas. */
export function markNear({ data, scales }: Drawing, left: number, top: number): Pointed | undefined {
  let [nearest, least]: [Pointed | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
  for (const mark of data.datasets.flatMap((dataset) => dataset.data)) {
    if (mark.y === null || !scales.x || !scales.y) continue;
    const at = { left: scales.x.getPixelForValue(mark.x), top: scales.y.getPixelForValue(mark.y) };
    const distance = Math.hypot(at.left - left, at.top - top);
    if (distance < least) [nearest, least] = [{ mark, ...at }, distance];
  }
  return nearest;
}
