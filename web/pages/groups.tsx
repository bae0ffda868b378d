import type { VNode } from "preact";
import { Link } from "wouter-preact";
import type { GroupView } from "../../shared/contract/api/views.ts";
import { DAY, HOUR } from "../../shared/contract/units.ts";
import { usePolled } from "../api/queries.ts";
import { type Usage, useUsage } from "../api/usage.ts";
import { hours, number, percent } from "../format.ts";
import { useChoice, useTitle } from "../navigation.ts";
import { PauseButton } from "../parts/actions.tsx";
import { Card, Segments, Table } from "../parts/layout.tsx";
import { Limits } from "../parts/limits.tsx";
import { Overflow, Peers } from "../parts/peers.tsx";
import { Loaded } from "../parts/states.tsx";
import { Badge } from "../parts/status.tsx";
import { totalsOf } from "../timeline/totals.ts";
import { Coverage, windowOf } from "../timeline/window.tsx";

const WINDOWS: [string, string][] = [
  ["", "24h"],
  ["7d", "7d"],
  ["30d", "30d"],
];

export function GroupsPage(): VNode {
  useTitle("Groups");
  const [choice, choose] = useChoice("window");
  const window = windowOf(choice) ?? DAY;
  const groups = usePolled("listGroups");
  const usage = useUsage(window);
  const tools = (
    <>
      <Coverage usage={usage.data} />
      <Segments label="Window" value={choice} options={WINDOWS} onChange={choose} />
    </>
  );
  return (
    <>
      <header class="heading">
        <h1>Groups</h1>
      </header>
      <Card title="GPU hours" tools={tools}>
        <Loaded<unknown> query={groups.error ? groups : usage}>
          {() =>
            groups.data && usage.data && <GroupTable groups={groups.data.groups} usage={usage.data} window={window} />
          }
        </Loaded>
      </Card>
      <Limits />
      <Peers groups={groups.data?.groups} />
    </>
  );
}

function GroupTable({
  groups,
  usage: { spans, now },
  window,
}: {
  groups: GroupView[];
  usage: Usage;
  window: number;
}): VNode {
  // A group that has been removed still spent its hours.
  const names = new Set([...groups.map(({ name }) => name), ...spans.map(({ group }) => group)]);
  const rows = [...names].map((name) => ({
    name,
    group: groups.find((group) => group.name === name),
    ...totalsOf(
      spans.filter(({ group }) => group === name),
      now - window,
      now,
    ),
  }));
  const most = Math.max(...rows.map(({ gpuHours }) => gpuHours)) || 1;
  return (
    <Table
      headings={[
        "Group",
        "State",
        ">Slots in use",
        ">GPU hours",
        "Compared",
        ">Failed or cancelled",
        ">Slots held",
        ">Attempts",
        "",
      ]}
    >
      {rows.map(({ name, group, gpuHours, lostGpuHours, slotHours, attempts }) => (
        <tr key={name}>
          <td class="name" title={name}>
            {group ? <Link href={`/runs?group=${name}`}>{name}</Link> : name}
          </td>
          <td>
            {group ? <Badge status={group.paused ? "paused" : "active"} /> : <span class="muted">removed</span>}{" "}
            {group?.users && (
              <span class="tag" title={`For ${group.users.join(", ")}, and admins`}>
                restricted
              </span>
            )}{" "}
            <Overflow group={group} />
          </td>
          <td class="figure">{group && (group.parallel ? `${group.used} / ${group.parallel}` : group.used)}</td>
          <td class="figure">
            <strong>{hours(gpuHours)}</strong>
          </td>
          <td class="wide">
            <span class="meter hours" style={{ width: percent(gpuHours / most) }}>
              {gpuHours > lostGpuHours && (
                <span class="tone-busy" style={{ flexGrow: 100 * (1 - lostGpuHours / gpuHours) }} />
              )}
              {lostGpuHours > 0 && <span class="tone-bad" style={{ flexGrow: (100 * lostGpuHours) / gpuHours }} />}
            </span>
          </td>
          <td class="figure">{hours(lostGpuHours)}</td>
          <td class="figure">{group?.parallel ? percent((slotHours * HOUR) / (group.parallel * window)) : ""}</td>
          <td class="figure">{number(attempts)}</td>
          <td>
            {group && (
              <div class="actions">
                <Link href={`/environment?group=${name}`}>Environment</Link>
                <PauseButton kind="Group" name={name} paused={group.paused} />
              </div>
            )}
          </td>
        </tr>
      ))}
    </Table>
  );
}
