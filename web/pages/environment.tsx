import type { VNode } from "preact";
import { usePolled } from "../api/queries.ts";
import { useChoice, useTitle } from "../navigation.ts";
import { Card, Select } from "../parts/layout.tsx";
import { Variables } from "../parts/variables.tsx";

export function EnvironmentPage(): VNode {
  useTitle("Environment");
  const [group, setGroup] = useChoice("group");
  const [slot, setSlot] = useChoice("slot");
  const groups = usePolled("listGroups", {}, { slowness: 10 }).data?.groups ?? [];
  const { parallel = 0, slotEnv = {} } = groups.find(({ name }) => name === group) ?? {};
  const slots = new Set([...Array.from({ length: parallel }, (_, each) => String(each)), ...Object.keys(slotEnv)]);
  const scope = group ? { group, slot: slot ? Number(slot) : undefined } : { all: true };
  const title = group ? `${slot ? `Slot ${slot} of group` : "Group"} ${group}` : "All runs";
  return (
    <>
      <header class="heading">
        <h1>Environment</h1>
        <Select
          label="Group"
          value={group}
          options={[["", "All runs"], ...groups.map(({ name }) => [name, `Group ${name}`] as const)]}
          onChange={(name) => {
            setSlot("");
            setGroup(name);
          }}
        />
        {group && (
          <Select
            label="Slot"
            value={slot}
            options={[["", "Every slot"], ...[...slots].map((each) => [each, `Slot ${each}`] as const)]}
            onChange={setSlot}
          />
        )}
      </header>
      <Card title={title}>
        <Variables scope={scope} />
      </Card>
    </>
  );
}
