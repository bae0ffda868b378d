import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "../../client/index.ts";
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
  const teams = teamsOf(jobs);
  const off = await inScratch((home) => replay(home, jobs, false));
  const on = teams.length > 1 ? await inScratch((home) => replay(home, jobs, true)) : undefined;
  const row = (name: string, waits: number[]) => [name, mean(waits), waits.reduce((a, b) => Math.max(a, b)).toFixed(1)];
  printTable(`${jobs.length} jobs of ${file ?? "a seeded trace"} on ${CARDS} GPUs`, [
    ["Scheduler", "Mean wait, s", "Worst wait, s"],
    ...(on ? [row("Slotwise, fair share on", on), row("Slotwise, fair share off", off)] : [row("Slotwise", off)]),
    row("EASY backfilling, with no overhead", waitsUnder(easy, jobs, CARDS)),
    row("First-come order, with no overhead", waitsUnder(firstCome, jobs, CARDS)),
  ]);
  if (!on) return;
  const teamRow = (team: string | undefined) => {
    const own = jobs.filter((job) => job.team === team);
    const gpuSeconds = own.reduce((sum, { gpus, seconds, timeout }) => sum + gpus * Math.min(seconds, timeout), 0);
    const means = [on, off].map((waits) => mean(waits.filter((_, index) => jobs[index]?.team === team)));
    return { gpuSeconds, cells: [team ?? "(none)", own.length, gpuSeconds, ...means] };
  };
  printTable("By team, each a user with a share of 1", [
    ["Team", "Jobs", "GPU seconds", "Mean wait with fair share on, s", "Off, s"],
    ...teams
      .map(teamRow)
      .sort((a, b) => b.gpuSeconds - a.gpuSeconds)
      .map(({ cells }) => cells),
  ]);
}

function teamsOf(jobs: TraceJob[]): (string | undefined)[] {
  return [...new Set(jobs.map(({ team }) => team))];
}

function mean(waits: number[]): string {
  return (waits.reduce((sum, wait) => sum + wait, 0) / waits.length).toFixed(1);
}

/** Each job's wait in seconds. It counts from when the trace submits it, so a slow submit is part of it. */
async function replay(home: string, jobs: TraceJob[], fairShare: boolean): Promise<number[]> {
  const cards = Array.from({ length: CARDS }, (_, index) => `${index}:80GB`).join();
  const { client, open, stop } = await startSlotwise(home, cards);
  try {
    await open(Math.min(Math.max(jobs.length, CARDS), bounds.holders));
    await client.policy.set({ fairShare });
    const members = new Map<string | undefined, Client>();
    for (const [index, team] of teamsOf(jobs).entries()) {
      if (team === undefined) continue;
      // A team's name need not be a valid one for a user.
      const { token } = await client.users.add(`team-${index}`);
      members.set(team, createClient({ home, env: {}, token }));
    }
    const start = Date.now();
    const dueAt = new Map<string, number>();
    for (const { submit, seconds, gpus, timeout, team } of jobs) {
      const due = start + submit * SECOND;
      if (due > Date.now()) await sleep(due - Date.now());
      const command = ["sleep", seconds.toFixed(3)];
      dueAt.set((await (members.get(team) ?? client).runs.submit({ command, gpus, timeout, cwd: home })).id, due);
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
