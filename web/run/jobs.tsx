import type { VNode } from "preact";
import type { AttemptView } from "../../shared/contract/api/views.ts";
import { elapsed, slotList } from "../format.ts";
import { Card, Table } from "../parts/layout.tsx";
import { Silences } from "../parts/peers.tsx";
import { Badge } from "../parts/status.tsx";

/** Where each job of an attempt is. */
export function Jobs({ attempt: { number, jobs } }: { attempt: AttemptView }): VNode {
  const replicated = new Set(jobs.filter(({ rank }) => rank > 0).map(({ party }) => party));
  return (
    <Card title={`Jobs of attempt ${number}`}>
      <Table headings={["Job", "Status", "Where", ">Ran", ">Exit code", "Reason"]}>
        {jobs.map((job, index) => (
          <tr key={index}>
            <td class="name">
              {job.party ?? "the whole run"} {replicated.has(job.party) && job.rank}
            </td>
            <td>
              <Badge status={job.status} />
            </td>
            <td>
              {job.at
                ? `at ${job.at}${job.remoteId ? `, as run ${job.remoteId}` : ""}`
                : `here, ${slotList(job.slots)}`}
            </td>
            <td class="figure">{elapsed(job.startedAt, job.endedAt)}</td>
            <td class="figure">{job.exitCode}</td>
            <td class="wide muted">
              {job.reason} <Silences jobs={[job]} />
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
