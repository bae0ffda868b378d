import type { VNode } from "preact";
import type { AttemptView, GroupView } from "../../shared/contract/api/views.ts";
import { formatDuration } from "../../shared/contract/units.ts";
import { useAction } from "../api/actions.ts";
import { call } from "../api/call.ts";
import { usePolled } from "../api/queries.ts";
import { useMay } from "../api/viewer.ts";
import { dateTime } from "../format.ts";
import { Card, Table } from "./layout.tsx";

type Jobs = Pick<AttemptView, "jobs">;

/** Such as `at lab, cloud`. It is empty if all of its jobs are here. */
export function atPeers({ jobs }: Jobs): string {
  const peers = new Set(jobs.flatMap(({ at }) => at ?? []));
  return peers.size > 0 ? `at ${[...peers].join(", ")}` : "";
}

export function Silences({ jobs }: Jobs): VNode {
  return (
    <>
      {jobs.map(
        ({ at, silentSince }) =>
          silentSince && (
            <span key={at} class="silence tone-warn">
              {at} has been silent since {dateTime(silentSince)}
            </span>
          ),
      )}
    </>
  );
}

export function Overflow({ group }: { group: GroupView | undefined }): VNode | null {
  if (!group?.overflow?.length) return null;
  const after = group.overflowAfter === undefined ? "" : ` after ${formatDuration(group.overflowAfter)}`;
  return (
    <span class="tag">
      overflows to {group.overflow.join(", ")}
      {after}
    </span>
  );
}

/** Nothing is drawn without peers, nor for a deployment that has never heard of them. */
export function Peers({ groups = [] }: { groups?: GroupView[] }): VNode | null {
  const peers = usePolled("listPeers", {}, { slowness: 6 }).data?.peers ?? [];
  const mayCheck = useMay()("checkPeer");
  const { run, busy } = useAction();
  if (peers.length === 0) return null;
  return (
    <Card title="Peers">
      <Table headings={["Peer", "Id", "Takes the overflow of", "Address", ""]}>
        {peers.map(({ name, url, id }) => (
          <tr key={name}>
            <td class="name" title={name}>
              {name}
            </td>
            <td class={id ? "mono" : "muted"}>{id?.slice(0, 8) ?? "no answer yet"}</td>
            <td>{groups.flatMap((group) => (group.overflow?.includes(name) ? group.name : [])).join(", ")}</td>
            <td class="wide mono">{url}</td>
            <td>
              <div class="actions">
                {mayCheck && (
                  <button
                    type="button"
                    aria-label={`Check ${name}`}
                    aria-disabled={busy}
                    onClick={() => run(() => check(name))}
                  >
                    Check
                  </button>
                )}
              </div>
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

async function check(name: string): Promise<string> {
  const { findings } = await call("checkPeer", { params: { name } });
  const troubles = findings.filter(({ status }) => status !== "ok");
  if (troubles.length === 0) return `The peer ${name} answers, and all is in order.`;
  throw new Error(troubles.map(({ summary, mend }) => [summary, mend].filter(Boolean).join(" ")).join(" "));
}
