import type { VNode } from "preact";
import { Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { GroupView, ReservationView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import type { Span } from "../api/usage.ts";
import { useHasUsers } from "../api/viewer.ts";
import { cardList, dateTime, hours, length } from "../format.ts";
import { PauseButton } from "../parts/actions.tsx";
import { Overflow } from "../parts/peers.tsx";
import { Badge, outcomeOf } from "../parts/status.tsx";
import { Lanes, type OnPoint } from "./lanes.tsx";
import { type Bar, layLane, pixels, type Scale, spansByPeer, spansBySlot, ticksOf } from "./layout.ts";
import { Reservations } from "./reservations.tsx";
import { totalsOf } from "./totals.ts";

const SLOTS_AT_FIRST = 32;

interface Props {
  groups: GroupView[];
  /** The names of groups that have spans and no longer exist. */
  removed: string[];
  spans: Span[];
  reservations: ReservationView[];
  from: number;
  now: number;
}

export function Timeline({ groups, removed, spans, reservations, from, now }: Props): VNode {
  const axis = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [pointed, setPointed] = useState<Parameters<OnPoint>[0]>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([change]) => setWidth(change?.contentRect.width ?? 0));
    if (axis.current) observer.observe(axis.current);
    return () => observer.disconnect();
  }, []);

  const scale = useMemo(() => ({ from, now, width }), [from, now, width]);
  // The same nodes are not drawn again, so pointing at a bar costs nothing.
  const rows = useMemo(
    () =>
      [...groups.map(({ name }) => name), ...removed].map((name, index) => (
        <GroupLanes
          key={name}
          name={name}
          group={groups[index]}
          spans={spans}
          reservations={reservations}
          scale={scale}
          onPoint={setPointed}
        />
      )),
    [groups, removed, spans, reservations, scale],
  );
  const ticks = ticksOf(scale).map(({ at, label }) => ({ at, label, left: pixels(scale, at - from) }));
  return (
    <div class="timeline" onPointerLeave={() => setPointed(undefined)}>
      <div ref={axis} class="axis" aria-hidden="true">
        {ticks
          .filter(({ left }) => left > 16 && left < width - 50)
          .map(({ at, label, left }) => (
            <span key={at} style={{ left }}>
              {label}
            </span>
          ))}
        <span class="now">now</span>
      </div>
      {width > 0 && rows}
      {pointed && <Tip {...pointed} now={now} />}
    </div>
  );
}

function GroupLanes(
  props: Pick<Props, "spans" | "reservations"> & { name: string; group?: GroupView; scale: Scale; onPoint: OnPoint },
): VNode {
  const { name, group, scale, onPoint } = props;
  const [shown, setShown] = useState(SLOTS_AT_FIRST);
  const spans = props.spans.filter((span) => span.group === name);
  const slots = spansBySlot(spans, group?.parallel ?? 0);
  const away = [...spansByPeer(spans)];
  const lay = (rows: Span[][]) => rows.slice(0, shown).map((own) => layLane(own, scale));
  const { gpuHours } = totalsOf(spans, scale.from, scale.now);
  return (
    <section class="group" aria-label={`Group ${name}`}>
      <header>
        <h3>{name}</h3>
        {group?.paused && <Badge status="paused" />}
        <Overflow group={group} />
        <span class="muted">
          {group ? `${slotsInUse(group)} in use` : "removed"}
          {gpuHours > 0 && ` · ${hours(gpuHours)} GPU hours`}
        </span>
        {group && <PauseButton kind="Group" name={name} paused={group.paused} />}
      </header>
      <Lanes lanes={lay(slots)} scale={scale} onPoint={onPoint} />
      <Reservations reservations={props.reservations.filter((each) => each.group === name)} />
      {away.map(([peer, rows]) => (
        <Fragment key={peer}>
          <h4>At {peer}</h4>
          <Lanes lanes={lay(rows)} scale={scale} onPoint={onPoint} peer={peer} />
        </Fragment>
      ))}
      {(slots.length > shown || away.some(([, rows]) => rows.length > shown)) && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          {slots.length > shown
            ? `Show more of its ${counted(slots.length, "slot")}`
            : "Show more of what ran at peers"}
        </button>
      )}
    </section>
  );
}

function slotsInUse({ used, parallel }: GroupView): string {
  return parallel === 0 ? counted(used, "slot") : `${used} of ${counted(parallel, "slot")}`;
}

const TIP = { width: 280, height: 150 };

function Tip({ bar: { span, count }, box, now }: { bar: Bar; box: DOMRect; now: number }): VNode {
  const { to = now, started = to } = span;
  const hasUsers = useHasUsers();
  const isHere = span.slots.length > 0;
  const left = Math.max(8, Math.min(box.left, innerWidth - TIP.width - 24));
  const side = box.bottom + TIP.height < innerHeight ? { top: box.bottom + 6 } : { bottom: innerHeight - box.top + 6 };
  return (
    <div class="tip" role="tooltip" style={{ left, width: TIP.width, ...side }}>
      <strong>
        {span.id} <bdi>{span.name}</bdi>
      </strong>
      <span>
        <Badge status={outcomeOf(span)} /> · attempt {span.attempt} ·{" "}
        {[isHere && (cardList(span.cards) || counted(span.gpus, "GPU")), span.peers && `at ${span.peers.join(", ")}`]
          .filter(Boolean)
          .join(" · ")}
      </span>
      {hasUsers && span.user && (
        <span class="muted">
          Owned by <bdi>{span.user}</bdi>
        </span>
      )}
      <span class="muted">
        {isHere ? "Got its slot" : "Sent"} {dateTime(span.from)}
      </span>
      <span class="muted">
        Waited {length(started - span.from)} to start, ran {length(to - started)}
      </span>
      {count > 1 && <span class="muted">With {counted(count - 1, "more attempt")}, too short to draw</span>}
    </div>
  );
}
