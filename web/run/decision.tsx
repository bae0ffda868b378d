import type { VNode } from "preact";
import type { RunView } from "../../shared/contract/api/views.ts";
import { Card, Facts, Table } from "../parts/layout.tsx";

/** When a step runs, and what it took from earlier steps. An older deployment answers without `inputs`. */
export function Decision({ run: { spec, inputs = {} } }: { run: RunView }): VNode | null {
  const values = Object.entries(inputs);
  if (!spec.when && !spec.always && values.length === 0) return null;
  return (
    <Card title="From earlier steps">
      {(spec.when || spec.always) && (
        <Facts
          facts={{
            Condition: spec.when && <span class="mono value">{spec.when}</span>,
            Always: spec.always && "It does not need the steps before it to succeed.",
          }}
        />
      )}
      {values.length > 0 && (
        <Table kind="inputs" headings={["Name", "Value"]}>
          {values.map(([name, value]) => (
            <tr key={name}>
              <td class="mono">{name}</td>
              <td class="wide value mono">
                <bdi>{value}</bdi>
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
