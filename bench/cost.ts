import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import definition from "#state-machine" with { type: "json" };
import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { type Counts, withCounted } from "./counting.ts";
import { medianOf, printTable } from "./measure.ts";
import { INVOCATION, PRICES } from "./prices.ts";

type Billed = Omit<Counts, "writeUnitsByPartition">;

/** Batch sends three more events than a local job, and on AWS a Lambda makes the output folder. */
const MORE_INVOCATIONS = 3 + 1;
/** On AWS a job's log stream is noted, so that its reports can be traced to it. */
const MORE_WRITES = 1;
const TICKS_A_MONTH = 30 * 24 * 60;

const STATE_OF_STEP: Record<string, string> = {
  admit: "Admit",
  submit: "Submit to Batch",
  settle: "Settle",
  "wait-for-slot": "Wait for slot",
  "wait-for-jobs": "Wait for jobs",
};

/** States entered: each Task, the Choice behind it unless it timed out into Settle, and the last state. */
function statesEntered({ steps }: Billed): number {
  const states = (definition as { States: Record<string, { Type: string; Next?: string }> }).States;
  const choices = steps.filter((step, at) => {
    const next = states[STATE_OF_STEP[step] ?? ""]?.Next ?? "";
    return states[next]?.Type === "Choice" && steps[at + 1] !== "settle";
  });
  return steps.length + choices.length + 1;
}

function dollars(counts: Billed, transitions: number, moreInvocations: number): number {
  const invocations = [...counts.invocations.values()].reduce((sum, count) => sum + count, moreInvocations);
  return (
    transitions * PRICES.transition +
    counts.writeUnits * PRICES.writeUnit +
    (counts.readUnits + moreInvocations) * PRICES.readUnit +
    invocations * INVOCATION +
    (counts.invocations.get("api") ?? 0) * PRICES.apiRequest
  );
}

/** One run that waits in a paused group, through `passes` of the reconciler, and then succeeds. */
function countRun(spec: SpecInput, passes: number, fromConsole = false): Promise<Billed> {
  return withCounted(async ({ local, client, succeeded, count }) => {
    await client.groups.pause("default");
    const done = succeeded("1");
    const { stateMachineArn } = local.services.settings;
    const parts: Billed[] = [
      await count(async () => {
        if (fromConsole)
          await local.services.sfn.startExecution({ stateMachineArn, name: "console", input: JSON.stringify(spec) });
        else await client.runs.submit(spec);
      }),
    ];
    const waiting = await count(async () => {
      for (let pass = 0; pass < passes; pass++) await local.handlers.reconciler({});
    });
    parts.push(await count(() => client.groups.resume("default").then(() => done)));
    // The reconciler's own calls belong to the idle cost, but any state that it caused belongs to the run.
    const counted = parts.reduce((first, second) => ({
      tableCalls: first.tableCalls + second.tableCalls,
      conflicts: first.conflicts + second.conflicts,
      readUnits: first.readUnits + second.readUnits,
      writeUnits: first.writeUnits + second.writeUnits,
      invocations: new Map(
        [...second.invocations].map(([name, calls]) => [name, calls + (first.invocations.get(name) ?? 0)]),
      ),
      steps: [...first.steps, ...waiting.steps, ...second.steps],
    }));
    return { ...counted, tableCalls: counted.tableCalls + MORE_WRITES, writeUnits: counted.writeUnits + MORE_WRITES };
  });
}

export async function measureCost(): Promise<void> {
  const command = ["sleep", "0.3"];
  const cases: [string, Billed][] = [
    ["Queued for a moment", await countRun({ command }, 0)],
    ["Waits for 1,440 passes of the reconciler (a day)", await countRun({ command }, 1_440)],
    ["From the console, waits, and has a timeout", await countRun({ command, timeout: "1h" }, 10, true)],
  ];
  printTable("One run", [
    ["Run", "States entered", "Table calls", "Write units", "Read units", "US dollars"],
    ...cases.map(([name, counts]) => {
      // AWS's price examples also count the start and the end.
      const cost = dollars(counts, statesEntered(counts) + 2, MORE_INVOCATIONS);
      return [name, statesEntered(counts), counts.tableCalls, counts.writeUnits, counts.readUnits, cost];
    }),
  ]);
  const tick = await withCounted(({ local, count }) => count(() => local.handlers.reconciler({})));
  printTable("Idle", [
    ["Table calls a minute", "US dollars a month, without storage and monitoring"],
    [tick.tableCalls, dollars(tick, 0, 0) * TICKS_A_MONTH],
  ]);
}

export async function measureBundles(): Promise<void> {
  const folder = fileURLToPath(new URL("../dist/functions/", import.meta.url));
  const load = "const start = performance.now(); await import(process.argv[1]); console.log(performance.now() - start)";
  const env = {
    SLOTWISE_SETTINGS_ITEM: JSON.stringify({ deployment: "bench", aws: { region: "us-east-1" } }),
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const rows: (string | number)[][] = [["Lambda", "Bundle, KiB", "Load, ms"]];
  for (const name of readdirSync(folder)) {
    const file = `${folder}${name}/index.mjs`;
    const time = (): number =>
      Number(execFileSync(process.execPath, ["--input-type=module", "-e", load, file], { env }));
    rows.push([name, statSync(file).size / 1024, await medianOf(5, time)]);
  }
  printTable("Lambdas", rows);
}
