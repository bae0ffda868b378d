import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { isMetric } from "../../shared/rules/results/value.ts";
import { Plot } from "../charts/plot.tsx";
import { PlotGrid } from "../charts/plot-grid.tsx";
import { number, pairs } from "../format.ts";
import { useChoice } from "../navigation.ts";
import { Card, Select } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { Badge, standingOf } from "../parts/status.tsx";
import { curveRemarks, curvesFigure, emphasisOf, parameterFigure, summaryOf } from "./figures.ts";
import { useCurves } from "./queries.ts";
import { sortedRows, type Trials, valueIn } from "./trials.ts";

/** More cannot be told apart, and each is an item to read. */
const MOST_CURVES = 30;

interface Props {
  trials: Trials;
  metric: string;
}

/** One metric of a sweep: over the steps, and against each parameter. */
export function SweepCharts({ id, trials }: { id: string; trials: Trials }): VNode | null {
  const [choice, choose] = useChoice("metric");
  const { metrics, varied, rows, best } = trials;
  const metric = metrics.includes(choice) ? choice : metrics[0];
  const hasSteps = rows.some(({ step }) => step !== null);
  if (metric === undefined || (!hasSteps && varied.length === 0)) return null;
  const tools = (
    <>
      <ul class="legend traces" aria-label="Legend">
        {best && <li class="strong">best</li>}
        <li class="normal">running or succeeded</li>
        <li class="faint">pruned, skipped or failed</li>
      </ul>
      {metrics.length > 1 && (
        <Select label="Metric" value={metric} options={metrics.map((name) => [name, name])} onChange={choose} />
      )}
    </>
  );
  return (
    <Card title="Charts" tools={tools}>
      <PlotGrid>
        {[
          ...(hasSteps ? [<Overlay key="curves" id={id} trials={trials} metric={metric} />] : []),
          ...varied.map((name) => <Against key={`param.${name}`} trials={trials} metric={metric} parameter={name} />),
        ]}
      </PlotGrid>
    </Card>
  );
}

function Overlay({ id, trials, metric }: Props & { id: string }): VNode {
  const [sort] = useChoice("sort");
  // Without a goal nothing says which runs are best, so the table's order does.
  const order = trials.goal ? "" : sort;
  const reporters = useMemo(
    () => sortedRows(trials, order).filter(({ step, results }) => step !== null && isMetric(valueIn(results, metric))),
    [trials, order, metric],
  );
  const drawn = reporters.slice(0, MOST_CURVES);
  const query = useCurves(id, drawn, metric);
  const series = query.data?.series;
  const figure = useMemo(
    () => curvesFigure(metric, series ?? [], new Map(reporters.map((row) => [row.id, emphasisOf(row, trials.best)]))),
    [series, reporters],
  );
  const cap = `the ${trials.goal ? "best" : "table's first"} ${MOST_CURVES} of ${number(reporters.length)} runs`;
  return (
    <div class="overlay">
      <Loaded query={query}>
        {({ series: all }) => (
          <Plot
            figure={figure}
            summary={summaryOf(figure)}
            remarks={[
              all.length === 0 ? "not reported with a step" : reporters.length > MOST_CURVES && cap,
              ...curveRemarks(all),
            ]}
            describeRun={(run) => describe(trials, run)}
          />
        )}
      </Loaded>
    </div>
  );
}

function Against({ trials, metric, parameter }: Props & { parameter: string }): VNode {
  const [figure, summary] = useMemo(() => {
    const made = parameterFigure(trials, metric, parameter);
    return [made, summaryOf(made)] as const;
  }, [trials, metric, parameter]);
  return <Plot figure={figure} summary={summary} describeRun={(run) => describe(trials, run)} />;
}

function describe({ rows, varied }: Trials, id: string): VNode | undefined {
  const row = rows.find((each) => each.id === id);
  const params = Object.entries(row?.params ?? {}).filter(([name]) => varied.includes(name));
  return (
    row && (
      <>
        <span>
          <strong>{id}</strong> <Badge status={standingOf(row)} />
        </span>
        <span class="mono muted">{pairs(Object.fromEntries(params))}</span>
      </>
    )
  );
}
