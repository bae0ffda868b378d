import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { watchTheme } from "../charts/theme.ts";
import { utcDay } from "../format.ts";
import { type Bars, bandOf, colourOf, createBars, drawBars } from "./bars.ts";
import type { Breakdown, Unit } from "./series.ts";
import { amountIn, figureIn, type Split, titleOf, UNIT_TITLES } from "./words.ts";

interface Props {
  breakdown: Breakdown;
  split: Split;
  unit: Unit;
}

/** Usage by day. The pointer or the arrow keys choose a day, whose figures are then given as text. */
export function UsageChart({ breakdown, split, unit }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const bars = useRef<Bars>();
  const [chosen, setChosen] = useState<number>();
  useLayoutEffect(() => {
    const created = canvas.current ? createBars(canvas.current) : undefined;
    bars.current = created;
    return () => created?.destroy();
  }, []);
  useLayoutEffect(() => {
    const draw = () => bars.current && drawBars(bars.current, breakdown, unit);
    draw();
    return watchTheme(draw);
  }, [breakdown, unit]);

  const { days, series } = breakdown;
  const last = days.length - 1;
  const at = Math.min(chosen ?? last, last);
  const choose = (day: number) => setChosen(Math.max(0, Math.min(day, last)));
  const point = ({ offsetX }: PointerEvent) => choose(bars.current?.scales.x?.getValueForPixel(offsetX) ?? last);
  const move = (event: KeyboardEvent) => {
    const to = { ArrowLeft: at - 1, ArrowDown: at - 1, ArrowRight: at + 1, ArrowUp: at + 1, Home: 0, End: last }[
      event.key
    ];
    if (event.key === "Escape") setChosen(undefined);
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(to);
  };

  const parts = series
    .map((each, place) => ({ title: titleOf(each, split), colour: colourOf(place), amount: each.amounts[at] ?? 0 }))
    .filter(({ amount }) => amount > 0);
  const sum = parts.reduce((total, { amount }) => total + amount, 0);
  const heading = `${utcDay(days[at] ?? "")}: ${amountIn(unit, sum)}`;
  const band = chosen !== undefined && bars.current && bandOf(bars.current, at, days.length);
  return (
    <div
      class="usage-chart"
      role="slider"
      tabIndex={0}
      aria-label={`${UNIT_TITLES[unit]} by day`}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={at}
      aria-valuetext={[heading, ...parts.map(({ title, amount }) => `${title} ${figureIn(unit, amount)}`)].join(", ")}
      onPointerDown={point}
      onPointerMove={point}
      onPointerLeave={({ pointerType }) => pointerType !== "touch" && setChosen(undefined)}
      onFocus={() => setChosen((pointed) => pointed ?? last)}
      onBlur={() => setChosen(undefined)}
      onKeyDown={move}
    >
      <canvas ref={canvas} />
      {band && (
        <>
          <div class="chosen-day" style={band} />
          <div
            class="tip"
            style={at > last / 2 ? { right: `calc(100% - ${band.left}px)` } : { left: band.left + band.width }}
          >
            <strong>{heading}</strong>
            {parts.map(({ title, colour, amount }) => (
              <span key={colour} class="part">
                <span class="swatch" style={{ background: colour }} />
                <bdi>{title}</bdi>
                {figureIn(unit, amount)}
              </span>
            ))}
          </div>
        </>
      )}
    </div>
  );
}
