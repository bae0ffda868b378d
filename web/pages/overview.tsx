import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { GroupView } from "../../shared/contract/api/views.ts";
import { counted, DAY, HOUR } from "../../shared/contract/units.ts";
import { usePolled } from "../api/queries.ts";
import { type Usage, useUsage } from "../api/usage.ts";
import { useMay } from "../api/viewer.ts";
import { hours, length, number, percent } from "../format.ts";
import { useChoice, useTitle } from "../navigation.ts";
import { Gpus } from "../parts/gpus.tsx";
import { Card, Segments } from "../parts/layout.tsx";
import { useMineFilter } from "../parts/owners.tsx";
import { RunList } from "../parts/run-list.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Timeline } from "../timeline/timeline.tsx";
import { totalsOf } from "../timeline/totals.ts";
import { Coverage, fittingWindow, windowOf } from "../timeline/window.tsx";

const WINDOWS = [["", "Fit"] as const, ...["15m", "1h", "6h", "24h", "7d"].map((text) => [text, text] as const)];
const LEGEND = {
  running: "tone-busy",
  succeeded: "tone-good",
  failed: "tone-bad",
  cancelled: "tone-plain",
  preempted: "tone-warn preempted",
  starting: "tone-busy waits",
  reserved: "tone-kept",
  idle: "idle",
};

export function OverviewPage(): VNode {
  useTitle("Timeline");
  const [choice, choose] = useChoice("window");
  const [mine, mineFilter] = useMineFilter();
  const hint = useMay()("submitRun") ? "Queue a run with `slotwise run -- COMMAND`." : undefined;
  const groups = usePolled("listGroups");
  // Every window up to a day is cut from the same data.
  const usage = useUsage(Math.max(windowOf(choice) ?? DAY, DAY));
  const view = useMemo(
    () => usage.data && groups.data && viewOf(usage.data, groups.data.groups, windowOf(choice)),
    [usage.data, groups.data, choice],
  );
  const tools = (
    <>
      <Coverage usage={usage.data} />
      <ul class="legend" aria-label="Legend">
        {Object.entries(LEGEND).map(([word, style]) => (
          <li key={word} class={style}>
            {word}
          </li>
        ))}
      </ul>
      <Segments label="Window" value={choice} options={WINDOWS} onChange={choose} />
    </>
  );
  return (
    <>
      <h1 class="unseen">Timeline</h1>
      {view && <Figures {...view} />}
      <Card title="Slots" tools={tools}>
        <Loaded<unknown> query={groups.error ? groups : usage}>{() => view && <Timeline {...view} />}</Loaded>
      </Card>
      <Gpus />
      <Card title="Live runs" tools={mineFilter}>
        <RunList
          filter={{ status: "live", mine, fold: true, limit: 15 }}
          empty={<Empty title={`Nothing ${mine ? "of yours " : ""}is running or queued`} hint={hint} />}
        />
      </Card>
    </>
  );
}

function viewOf({ spans: all, reservations, now }: Usage, known: GroupView[], window = fittingWindow(all, now)) {
  const from = now - window;
  const spans = all.filter(({ to = now }) => to >= from);
  const used = new Set([...spans, ...reservations].map(({ group }) => group));
  // The group that always exists is no waste if a team has others and leaves it alone.
  const groups = known.filter(
    ({ name, paused }) => name !== "default" || used.has(name) || paused || known.length === 1,
  );
  // A group that has been removed still spent its hours.
  const removed = [...used].filter((name) => !known.some((group) => group.name === name)).sort();
  return { groups, removed, spans, reservations, from, now };
}

function Figures({ groups, spans, from, now }: ReturnType<typeof viewOf>): VNode {
  const { gpuHours, lostGpuHours } = totalsOf(spans, from, now);
  const sized = groups.filter(({ parallel }) => parallel > 0);
  const names = new Set(sized.map(({ name }) => name));
  const slots = sized.reduce((sum, { parallel }) => sum + parallel, 0);
  const used = groups.reduce((sum, group) => sum + group.used, 0);
  const { slotHours } = totalsOf(
    spans.filter(({ group }) => names.has(group)),
    from,
    now,
  );
  const capacity = (slots * (now - from)) / HOUR;
  const open = spans.filter(({ to }) => to === undefined);
  const gpus = open.reduce((sum, span) => sum + (span.started === undefined ? 0 : span.gpus), 0);
  const failed = spans.filter(({ status }) => status === "failed" || status === "timed-out").length;
  const last = `last ${length(now - from)}`;
  const figures = [
    [
      "Slots in use",
      sized.length < groups.length ? number(used) : `${used} / ${slots}`,
      `${counted(open.length, "run")} on ${counted(gpus, "GPU")}`,
    ],
    [
      `Slots held, ${last}`,
      slots > 0 ? percent(slotHours / capacity) : "–",
      `${hours(Math.max(0, capacity - slotHours))} slot hours idle`,
    ],
    [`GPU hours, ${last}`, hours(gpuHours), `${hours(lostGpuHours)} failed or cancelled`],
    [`Attempts, ${last}`, number(spans.length), `${number(failed)} failed`],
  ];
  return (
    <dl class="figures">
      {figures.map(([label, value, remark]) => (
        <div key={label} class="card">
          <dt>{label}</dt>
          <dd>
            <strong>{value}</strong> <span class="muted">{remark}</span>
          </dd>
        </div>
      ))}
    </dl>
  );
}
