import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { dispatchGroups } from "../shared/engine/scheduling/dispatch.ts";
import { ledgers } from "../shared/engine/scheduling/ledger.ts";
import { ledgerKey } from "../shared/ports/keys.ts";
import { emptyLedger } from "../shared/rules/scheduling/ledger.ts";
import { foreground } from "../shared/usecases/wiring.ts";
import { withCounted } from "./counting.ts";
import { printTable } from "./measure.ts";

const command = ["true"];
const DISPATCHERS = 50;

function stepNames(size: number): string[] {
  return Array.from({ length: size }, (_, step) => `s${step}`);
}

function chain(size: number): SpecInput {
  const steps = stepNames(size).map((name, at) => [name, { command, after: at > 0 ? [`s${at - 1}`] : [] }]);
  return { steps: Object.fromEntries(steps) };
}

function fanIn(size: number): SpecInput {
  const parents = stepNames(size);
  return {
    steps: { ...Object.fromEntries(parents.map((name) => [name, { command }])), last: { command, after: parents } },
  };
}

export async function measurePipelines(): Promise<void> {
  const rows: (string | number)[][] = [["Table calls per step", "10 steps", "100 steps", "1,000 steps"]];
  for (const [name, shape] of [
    ["Chain", chain],
    ["Fan-in", fanIn],
  ] as const) {
    const row: (string | number)[] = [name];
    for (const size of [10, 100, 1_000]) {
      const { tableCalls } = await withCounted(({ client, succeeded, count }) =>
        count(() => Promise.all([succeeded("1"), client.runs.submit(shape(size))])),
      );
      row.push(tableCalls / size);
    }
    rows.push(row);
  }
  printTable("Pipelines", rows);
}

/** Fifty dispatchers find fifty free slots and fifty queued runs at the same moment. */
export async function measureContention(): Promise<void> {
  const rows: (string | number)[][] = [["Dispatchers", "Slots granted", "Table calls", "Failed conditions"]];
  for (const dispatchers of [1, DISPATCHERS]) {
    await withCounted(async ({ local, client, count }) => {
      await client.groups.pause("default");
      await client.runs.submit({ command, count: DISPATCHERS });
      await ledgers.put(foreground(local.services), ledgerKey("group", "default"), emptyLedger(DISPATCHERS));
      // No driver starts, so that only dispatching is counted.
      const services = {
        ...local.services,
        sfn: { ...local.services.sfn, startExecution: async () => ({ executionArn: "", startDate: new Date() }) },
      };
      const { tableCalls, conflicts } = await count(() =>
        Promise.all(Array.from({ length: dispatchers }, () => dispatchGroups(foreground(services), ["default"]))),
      );
      rows.push([dispatchers, (await client.groups.get("default")).used, tableCalls, conflicts]);
    });
  }
  printTable("Contention", rows);
}
