import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Client } from "../../client/index.ts";
import { inScratch, median, printTable } from "../measure.ts";
import { startSlotwise } from "../schedulers.ts";

const REPORTS = 100_000;
const ROUNDS = 5;

function printer(pause: string): string {
  const report = String.raw`printf "@slotwise {\"step\": %d, \"loss\": %.15f}\n", step, 1 / step`;
  return `awk 'BEGIN { for (step = 1; step <= ${REPORTS}; step++) { ${report}; ${pause} } }'`;
}

const NEIGHBOURS = [
  { name: "Sleeps", shell: "sleep 3", lastStep: null },
  { name: "Prints 100,000 reports at once", shell: printer(""), lastStep: REPORTS },
  { name: "Prints them over 10 s", shell: printer('if (step % 1000 == 0) system("sleep 0.1")'), lastStep: REPORTS },
];

/** Milliseconds from just before a submit until the job's first act, which is to write down the time. */
async function startTime(client: Client, cwd: string): Promise<number> {
  const before = Date.now();
  await client.runs.wait((await client.runs.submit({ shell: "date +%s%N >started", cwd })).id);
  return Number(readFileSync(join(cwd, "started"), "utf8")) / 1e6 - before;
}

export function measureFlood(): Promise<void> {
  return inScratch(async (home) => {
    const { client, open, stop } = await startSlotwise(home);
    const cases = NEIGHBOURS.map((each) => ({ ...each, starts: [] as number[], lengths: [] as number[] }));
    try {
      await open(2);
      // The neighbours take turns, so that a busy moment slows them all. Round 0 only warms up.
      for (let round = 0; round <= ROUNDS; round++) {
        for (const { shell, lastStep, starts, lengths } of cases) {
          const [began, times] = [performance.now(), [] as number[]];
          const { id } = await client.runs.submit({ shell, cwd: home });
          let run = await client.runs.get(id);
          for (; !run.endedAt; run = await client.runs.get(id)) times.push(await startTime(client, home));
          if (run.kind !== "run" || run.step !== lastStep) throw new Error(`run ${id} lost its last report`);
          if (round === 0) continue;
          starts.push(...times);
          lengths.push((performance.now() - began) / 1_000);
        }
      }
    } finally {
      await stop();
    }
    printTable("Starts beside another job", [
      ["The other job", "Starts", "Median, ms", "Worst, ms", "The other job, from submit to end, s"],
      ...cases.map(({ name, starts, lengths }) => [
        name,
        starts.length,
        median(starts),
        Math.max(...starts),
        median(lengths),
      ]),
    ]);
  });
}
