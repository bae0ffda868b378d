import type { VNode } from "preact";
import { usePolled } from "../api/queries.ts";
import { useMay } from "../api/viewer.ts";
import { useChoice, useTitle } from "../navigation.ts";
import { Card, Segments, Select } from "../parts/layout.tsx";
import { useMineFilter } from "../parts/owners.tsx";
import { RunList } from "../parts/run-list.tsx";
import { Empty } from "../parts/states.tsx";

export const STATUS_FILTERS: [string, string][] = [
  ["", "All"],
  ["starting,running,stopping", "Running"],
  ["held,waiting,queued", "Waiting"],
  ["succeeded,skipped", "Succeeded"],
  ["failed,timed-out,upstream-failed", "Failed"],
  ["cancelled", "Cancelled"],
];

function useGroupFilter(): [string | undefined, VNode] {
  const [group, choose] = useChoice("group");
  const names = usePolled("listGroups", {}, { slowness: 10 }).data?.groups.map(({ name }) => name) ?? [];
  const options = [["", "All groups"] as const, ...names.map((name) => [name, name] as const)];
  return [group || undefined, <Select key="group" label="Group" value={group} options={options} onChange={choose} />];
}

export function QueuePage(): VNode {
  useTitle("Queue");
  const [group, groupFilter] = useGroupFilter();
  const [mine, mineFilter] = useMineFilter();
  const [unfold, setUnfold] = useChoice("unfold");
  const folding: [string, string][] = [
    ["", "Submissions"],
    ["yes", "Every run"],
  ];
  return (
    <>
      <header class="heading">
        <h1>Queue</h1>
        {groupFilter}
        {mineFilter}
      </header>
      <Card title="Waiting" tools={<Segments label="Rows" value={unfold} options={folding} onChange={setUnfold} />}>
        <RunList
          filter={{ group, mine, status: "held,waiting,queued", fold: !unfold, limit: 25 }}
          empty={
            <Empty
              title={mine ? "Nothing of yours waits" : "Nothing waits"}
              hint="A run that has no slot yet is listed here, with the reason."
            />
          }
        />
      </Card>
      <Card title="Holding slots">
        <RunList
          name="holding-"
          filter={{ group, mine, status: "starting,running,stopping" }}
          empty={<Empty title={mine ? "Nothing of yours is running" : "Nothing is running"} />}
        />
      </Card>
    </>
  );
}

export function RunsPage(): VNode {
  useTitle("Runs");
  const [group, groupFilter] = useGroupFilter();
  const [mine, mineFilter] = useMineFilter();
  const hint = useMay()("submitRun") ? "Queue one with `slotwise run -- COMMAND`." : undefined;
  const [status, setStatus] = useChoice("status");
  const empty = group || status || mine ? <Empty title="No runs match" /> : <Empty title="No runs yet" hint={hint} />;
  return (
    <>
      <header class="heading">
        <h1>Runs</h1>
        {groupFilter}
        {mineFilter}
      </header>
      <Card
        title="Newest first"
        tools={<Segments label="Status" value={status} options={STATUS_FILTERS} onChange={setStatus} />}
      >
        <RunList
          filter={{ group, mine, status: status || undefined, fold: true }}
          empty={empty}
          slowness={status ? 3 : 2}
        />
      </Card>
    </>
  );
}
