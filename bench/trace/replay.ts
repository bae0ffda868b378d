import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bounds } from "../../shared/contract/bounds.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { SECOND } from "../../shared/contract/units.ts";
import { inScratch, printTable } from "../measure.ts";
import { startSlotwise } from "../schedulers.ts";
import { easy, firstCome, type TraceJob, waitsUnder } from "./models.ts";
import { readTrace } from "./read.ts";
import { seededTrace } from "./seeded.ts";

const CARDS = 8;

export async function measureTrace([file, ...more]: string[]): Promise<void> {
  if (more.length > 0) throw new Refusal(`trace takes one file, not ${1 + more.length}`);
  // npm runs a script in the package's folder, and keeps the caller's here.
  const jobs = file === undefined ? seededTrace() : await readTrace(resolve(process.env.INIT_CWD ?? "", file), CARDS);
  const row = (name: string, waits: number[]) => {
    const mean = waits.reduce((sum, wait) => sum + wait, 0) / waits.length;
    return [name, mean.toFixed(1), waits.reduce((a, b) => Math.max(a, b)).toFixed(1)];
  };
  printTable(`${jobs.length} jobs of ${file ?? "a seeded trace"} on ${CARDS} GPUs`, [
    ["Scheduler", "Mean wait, s", "Worst wait, s"],
    row("Slotwise", await inScratch((home) => replay(home, jobs))),
    row("EASY backfilling, with no overhead", waitsUnder(easy, jobs, CARDS)),
    row("First-come order, with no overhead", waitsUnder(firstCome, jobs, CARDS)),
  ]);
}

/** Each job's wait in seconds. It counts from when the trace submits it, so a slow submit is part of it. */
async function replay(home: string, jobs: TraceJob[]): Promise<number[]> {
  const cards = Array.from({ length: CARDS }, (_, index) => `${index}:80GB`).join();
  const { client, open, stop } = await startSlotwise(home, cards);
  try {
    await open(Math.min(Math.max(jobs.length, CARDS), bounds.holders));
    const start = Date.now();
    const dueAt = new Map<string, number>();
    for (const { submit, seconds, gpus, timeout, team } of jobs) {
      const due = start + submit * SECOND;
      if (due > Date.now()) await sleep(due - Date.now());
      const command = ["sleep", seconds.toFixed(3)];
      dueAt.set((await client.runs.submit({ command, gpus, timeout, project: team, cwd: home })).id, due);
    }
    const waits: number[] = [];
    for (const [id, due] of dueAt) {
      const run = await client.runs.wait(id);
      const startedAt = run.kind === "run" && ["succeeded", "timed-out"].includes(run.status) && run.startedAt;
      if (!startedAt) throw new Error(`run ${id} ended as ${run.status}: ${run.reason}`);
      waits.push((Date.parse(startedAt) - due) / SECOND);
    }
    return waits;
  } finally {
    // Jobs outlive the scheduler.
    await client.runs.cancel({ status: "live" }).finally(stop);
  }
}
