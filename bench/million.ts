import { bounds } from "../shared/contract/bounds.ts";
import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { SECOND } from "../shared/contract/units.ts";
import { printTable, readSizes } from "./measure.ts";
import { slotwise } from "./virtual/cli.ts";
import type { VirtualDeployment } from "./virtual/deployment.ts";
import { fill, GROUP, perGrant, queued, spec, tickUntilJobs } from "./virtual/queue.ts";

const SLOTS = 8;
const PAGES = ["status=queued", "status=failed", `group=${GROUP}`, "group=empty"];
const COMMANDS = [
  "status",
  "status --status queued",
  "status --status failed",
  `status --group ${GROUP}`,
  "status --group empty",
  `env set --group ${GROUP} DATA=v2`,
];

function* sweeps(runs: number): Generator<SpecInput> {
  const most = bounds.runsPerSubmission;
  for (let left = runs; left > 0; left -= most) yield spec({ count: Math.min(left, most) });
}

function* singles(runs: number): Generator<SpecInput> {
  for (let left = runs; left > 0; left--) yield spec();
}

export async function measureMillion(args: string[]): Promise<void> {
  const sizes = readSizes(args, [1_000, 100_000, 1_000_000], 100);
  for (const [title, shape] of [
    ["sweeps of up to 10,000", sweeps],
    ["single submissions", singles],
  ] as const) {
    const columns: Map<string, number | string>[] = [];
    for (const size of sizes) columns.push(await measure(await queued(SLOTS, shape(size))));
    printTable(`Table calls with a long queue of ${title}`, [
      ["Queued runs", ...sizes.map((size) => size.toLocaleString("en-US"))],
      ...[...(columns[0]?.keys() ?? [])].map((name) => [name, ...columns.map((column) => column.get(name) ?? "")]),
    ]);
  }
}

async function measure(deployment: VirtualDeployment): Promise<Map<string, number | string>> {
  const calls = async (work: () => Promise<unknown>) => (await deployment.count(work)).tableCalls;
  await slotwise(deployment, "group", "set", "empty");
  await fill(deployment, SLOTS);
  const results = new Map<string, number | string>([["A grant", (await perGrant(deployment)).calls]]);
  for (const command of COMMANDS) {
    results.set(`\`${command}\``, await calls(() => slotwise(deployment, ...command.split(" "))));
  }
  for (const filter of PAGES) {
    const page = () => deployment.request("GET", `/runs?limit=50&${filter}`);
    results.set(`A page of 50 with \`${filter}\``, await calls(() => deployment.run(page)));
  }
  const pass = () => deployment.run(() => deployment.tick());
  // The first pass also does the hourly chores.
  await pass();
  results.set("A reconciler pass", await calls(pass));
  return results.set("Seconds to repair a job's end, dropped 30 s before a tick", await repairTime(deployment));
}

/** From the job's end until the next job has its slot. */
async function repairTime(deployment: VirtualDeployment): Promise<number | string> {
  const { batch, clock } = deployment;
  const [jobs, endedAt] = [batch.started.length, clock.now()];
  batch.endOldest({ dropEvent: true });
  await tickUntilJobs(deployment, jobs + 1, 30 * SECOND);
  const startedAt = batch.started[jobs]?.at;
  return startedAt === undefined ? "over an hour" : (startedAt - endedAt) / SECOND;
}
