import type { VNode } from "preact";
import { useState } from "preact/hooks";

const SHOWN_AT_FIRST = 6;

/** Plots side by side. Of many, the rest are drawn only on request. */
export function PlotGrid({ children }: { children: VNode[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  return (
    <>
      <div class="plots">{showsAll ? children : children.slice(0, SHOWN_AT_FIRST)}</div>
      {children.length > SHOWN_AT_FIRST && (
        <footer>
          <button type="button" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer charts" : `Show all ${children.length} charts`}
          </button>
        </footer>
      )}
    </>
  );
}
