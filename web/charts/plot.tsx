import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { resultText } from "../format.ts";
import { runPath } from "../navigation.ts";
import { createDrawing, type Drawing, draw, type Figure, markNear, type Pointed } from "./draw.ts";
import { watchTheme } from "./theme.ts";

interface Props {
  /** It is drawn anew whenever this is another object. */
  figure: Figure;
  /** What it shows, for whoever cannot see it. */
  summary: string;
  remarks?: (string | false)[];
  /** Says more about a run that is pointed at. */
  describeRun?(id: string): ComponentChildren;
}

/** Curves or dots. The pointer reads the nearest point, and a click with a mouse opens its run. */
export function Plot({ figure, summary, remarks = [], describeRun }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drawing = useRef<Drawing>();
  const [pointer, setPointer] = useState<{ left: number; top: number; isTouch: boolean }>();
  const [, navigate] = useLocation();
  useLayoutEffect(() => {
    const created = canvas.current ? createDrawing(canvas.current) : undefined;
    drawing.current = created;
    return () => created?.destroy();
  }, []);
  useLayoutEffect(() => {
    const redraw = () => drawing.current && draw(drawing.current, figure);
    redraw();
    return watchTheme(redraw);
  }, [figure]);

  const { x, y } = figure;
  const pointed = pointer && drawing.current && markNear(drawing.current, pointer.left, pointer.top);
  const run = pointed?.mark.run;
  const point = ({ offsetX, offsetY, pointerType }: PointerEvent) =>
    setPointer({ left: offsetX, top: offsetY, isTouch: pointerType === "touch" });
  const logs = [x, y].filter(({ isLog }) => isLog);
  const scale = logs.length > 0 && (logs.length > 1 ? "log scales" : `log ${x.isLog ? "x" : "y"}`);
  return (
    <figure class="plot">
      <figcaption>
        <strong>
          <bdi>{y.name}</bdi> <span class="muted">by</span> <bdi>{x.name}</bdi>
        </strong>
        <span class="muted">{[scale, ...remarks].filter(Boolean).join(" · ")}</span>
      </figcaption>
      <div
        role="img"
        aria-label={`${y.name} by ${x.name}: ${summary}`}
        class={run ? "opens" : undefined}
        onPointerDown={point}
        onPointerMove={point}
        onPointerLeave={({ pointerType }) => pointerType !== "touch" && setPointer(undefined)}
        onPointerCancel={() => setPointer(undefined)}
        onPointerUp={({ button }) => run && button === 0 && !pointer?.isTouch && navigate(runPath(run))}
      >
        <canvas ref={canvas} />
        {pointed && (
          <Tip figure={figure} pointed={pointed} width={drawing.current?.width ?? 0}>
            {run && describeRun?.(run)}
          </Tip>
        )}
      </div>
    </figure>
  );
}

function Tip(props: { figure: Figure; pointed: Pointed; width: number; children: ComponentChildren }): VNode {
  const { x, y } = props.figure;
  const { mark, left, top } = props.pointed;
  return (
    <>
      <div class="ring" style={{ left, top }} />
      <div class="tip" style={left > props.width / 2 ? { right: props.width - left } : { left }}>
        {props.children}
        <span>
          <bdi>{y.name}</bdi> <strong>{resultText(mark.y ?? "")}</strong> at <bdi>{x.name}</bdi>{" "}
          <bdi>{x.categories?.[mark.x] ?? resultText(mark.x)}</bdi>
        </span>
      </div>
    </>
  );
}
