import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { SeriesView } from "../../shared/contract/api/result-routes.ts";
import type { RunView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { goalOf } from "../../shared/rules/results/goal.ts";
import { Plot } from "../charts/plot.tsx";
import { PlotGrid } from "../charts/plot-grid.tsx";
import { capitalised, resultText } from "../format.ts";
import { Card } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { curveRemarks, curvesFigure, summaryOf } from "./figures.ts";
import { useCurves } from "./queries.ts";
import { compareText } from "./trials.ts";

/** The scheduler stops counting malformed reports here. */
const MOST_COUNTED = 100;

/** What a run has reported, if anything. An older deployment answers without any of it. */
export function RunResults({ run }: { run: RunView }): VNode | null {
  const { results = {}, step = null, malformedReports: malformed = 0, reportNotices: notices = [], spec } = run;
  const goalName = spec.goal && goalOf(spec.goal).name;
  const goalFirst = (a: string, b: string) => Number(b === goalName) - Number(a === goalName) || compareText(a, b);
  const values = Object.entries(results).sort(([a], [b]) => goalFirst(a, b));
  if (values.length === 0 && step === null && notices.length === 0) return null;
  return (
    <Card title="Results" tools={step !== null && <span class="muted">step {step}</span>}>
      {values.length > 0 && (
        <dl class="facts results">
          {values.map(([name, value]) => (
            <div key={name}>
              <dt>
                <bdi>{name}</bdi> {name === goalName && <span class="tag">goal</span>}
              </dt>
              <dd class={typeof value === "number" ? "amount" : undefined} title={String(value)}>
                <bdi>{resultText(value)}</bdi>
              </dd>
            </div>
          ))}
        </dl>
      )}
      {step !== null && <Curves run={run} order={goalFirst} />}
      {notices.length > 0 && (
        <footer>
          <ul class="report-notices" aria-label="Notices">
            {malformed > 0 && (
              <li>
                {counted(malformed, "malformed report")}
                {malformed >= MOST_COUNTED && " or more"} stayed in the log only.
              </li>
            )}
            {notices.map((notice) => (
              <li key={notice}>{capitalised(notice)}</li>
            ))}
          </ul>
        </footer>
      )}
    </Card>
  );
}

function Curves({ run, order }: { run: RunView; order(a: string, b: string): number }): VNode {
  return (
    <Loaded query={useCurves(run.id, [run])}>
      {({ series }) => (
        <PlotGrid>
          {series
            .toSorted((a, b) => order(a.name, b.name))
            .map((each) => (
              <Curve key={each.name} series={each} />
            ))}
        </PlotGrid>
      )}
    </Loaded>
  );
}

function Curve({ series }: { series: SeriesView }): VNode {
  const figure = useMemo(() => curvesFigure(series.name, [series]), [series]);
  return <Plot figure={figure} summary={summaryOf(figure)} remarks={curveRemarks([series])} />;
}
