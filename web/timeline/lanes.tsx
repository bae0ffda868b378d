import type { CSSProperties, VNode } from "preact";
import { Link } from "wouter-preact";
import { keyOf } from "../api/usage.ts";
import { percent, roughLength } from "../format.ts";
import { runPath } from "../navigation.ts";
import { outcomeOf, toneOf } from "../parts/status.tsx";
import { type Bar, type Lane, pixels, type Scale } from "./layout.ts";

export type OnPoint = (pointed?: { bar: Bar; box: DOMRect }) => void;

const NARROWEST_LABEL = { id: 34, name: 84, gap: 76 };

function place(scale: Scale, { from, to }: { from: number; to: number }): CSSProperties {
  return { left: pixels(scale, from - scale.from), width: pixels(scale, to - from) };
}

interface Props {
  lanes: Lane[];
  scale: Scale;
  onPoint: OnPoint;
  /** The rows are not slots but what ran there, so they are never idle. */
  peer?: string;
}

/** A group's slots. Together they are one stop for Tab, and the arrow keys move among the bars. */
export function Lanes({ lanes, scale, onPoint, peer }: Props): VNode {
  const tabStop = lanes.find(({ bars }) => bars.length > 0)?.bars.at(-1);
  return (
    <ol class={peer ? "lanes away" : "lanes"} onKeyDown={moveFocus}>
      {lanes.map(({ bars, gaps, held }, slot) => (
        <li key={slot} class="lane" aria-label={peer ? `At ${peer}` : `Slot ${slot}`}>
          <span class="slot">{!peer && slot}</span>
          <div class="track">
            {gaps
              .filter(({ from, to }) => !peer && pixels(scale, to - from) >= NARROWEST_LABEL.gap)
              .map((gap) => (
                <span key={gap.from} class="gap" style={place(scale, gap)}>
                  <span>idle {roughLength(gap.to - gap.from)}</span>
                </span>
              ))}
            {bars.map((bar) => (
              <BarLink key={keyOf(bar.span)} bar={bar} scale={scale} isTabStop={bar === tabStop} onPoint={onPoint} />
            ))}
          </div>
          <span class="share">{!peer && percent(held)}</span>
        </li>
      ))}
    </ol>
  );
}

function BarLink({
  bar,
  scale,
  isTabStop,
  onPoint,
}: {
  bar: Bar;
  scale: Scale;
  isTabStop: boolean;
  onPoint: OnPoint;
}): VNode {
  const { id, name, attempt, started = bar.to } = bar.span;
  const status = outcomeOf(bar.span);
  const width = pixels(scale, bar.to - bar.from);
  const waited = bar.count === 1 ? pixels(scale, started - bar.from) : 0;
  const point = (event: Event) => onPoint({ bar, box: (event.currentTarget as Element).getBoundingClientRect() });
  return (
    <Link
      href={runPath(id, bar.span.to === undefined ? undefined : attempt)}
      class={`bar ${toneOf(status)}${status === "preempted" ? " preempted" : ""}`}
      style={place(scale, bar)}
      tabIndex={isTabStop ? 0 : -1}
      aria-label={`${id} ${name}, ${status}`}
      onMouseEnter={point}
      onFocus={point}
      onMouseLeave={() => onPoint()}
      onBlur={() => onPoint()}
    >
      {waited >= 2 && <span class="waited" style={{ width: waited }} />}
      {width >= NARROWEST_LABEL.id && (
        <span class="label">
          <b>{id}</b> {width >= NARROWEST_LABEL.name && name !== id.split(".")[1] && <bdi>{name}</bdi>}
        </span>
      )}
    </Link>
  );
}

function moveFocus(event: KeyboardEvent): void {
  const bar = event.target as HTMLElement;
  const rows = [...(event.currentTarget as Element).querySelectorAll(".track")]
    .map((track) => [...track.querySelectorAll<HTMLElement>(".bar")])
    .filter((bars) => bars.length > 0);
  const at = rows.findIndex((bars) => bars.includes(bar));
  const row = rows[at] ?? [];
  const middle = bar.offsetLeft + bar.offsetWidth / 2;
  const nearest = (bars: HTMLElement[] = []) => bars.findLast(({ offsetLeft }) => offsetLeft <= middle) ?? bars[0];
  const targets: Record<string, HTMLElement | undefined> = {
    ArrowLeft: row[row.indexOf(bar) - 1],
    ArrowRight: row[row.indexOf(bar) + 1],
    ArrowUp: nearest(rows[at - 1]),
    ArrowDown: nearest(rows[at + 1]),
    Home: row[0],
    End: row.at(-1),
  };
  if (event.altKey || event.metaKey || !Object.hasOwn(targets, event.key)) return;
  event.preventDefault();
  targets[event.key]?.focus();
}
