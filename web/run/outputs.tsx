import type { VNode } from "preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { formatBytes } from "../../shared/contract/units.ts";
import { usePolled } from "../api/queries.ts";
import { dateTime } from "../format.ts";
import { Table } from "../parts/layout.tsx";
import { usePages } from "../parts/pager.tsx";
import { Empty, Loaded } from "../parts/states.tsx";

const ROWS = 50;

export function Outputs({ entry: { id, status } }: { entry: EntryView }): VNode {
  const { cursor, pager } = usePages("outputs");
  const query = usePolled(
    "listOutputs",
    { params: { id }, query: { cursor, limit: ROWS } },
    { slowness: isEnded(status) ? 30 : 3, follows: status },
  );
  return (
    <Loaded query={query}>
      {({ entries, cursor: next }) =>
        entries.length === 0 && !cursor ? (
          <Empty title="It has no outputs" hint="What a job writes to `$SLOTWISE_OUTPUT_DIR` appears here." />
        ) : (
          <>
            <Table headings={["Path", ">Size", "Modified"]}>
              {entries.map(({ path, kind, bytes, modifiedAt, target }) => (
                <tr key={path}>
                  <td class="mono">
                    <bdi>{kind === "folder" ? `${path}/` : path}</bdi>
                    {target !== undefined && <span class="muted"> → {target}</span>}
                  </td>
                  <td class="figure">{kind === "file" && formatBytes(bytes)}</td>
                  <td>{kind !== "other" && dateTime(modifiedAt)}</td>
                </tr>
              ))}
            </Table>
            {pager(next)}
            <footer class="muted">
              <code>slotwise get {id}</code> copies them to your machine.
            </footer>
          </>
        )
      }
    </Loaded>
  );
}
