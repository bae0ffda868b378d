import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import type { SetView } from "../../client/index.ts";
import { createGate, temporaryFolder } from "../../test/support/jobs.ts";
import { linesOf, until, useMachine } from "./machine.ts";

const SLOTS = 4;
const KILLS = 30;
const SWEEP = 600;

it("loses no job, repeats none and shares no slot, however often kill -9 falls in a drain", async () => {
  const seed = Number(process.env.SEED ?? Date.now() % 2 ** 31);
  console.log(`SEED=${seed} gives the same pauses between kills.`);
  const { client, cwd, serve, launch, kill } = useMachine();
  const journal = join(cwd, "journal");
  const note = (what) => `echo "${what} $SLOTWISE_SLOT $SLOTWISE_RUN_ID" >>'${journal}'`;
  const shell = `${note("start")}; sleep 0.0$(($$ % 10)); ${note("end")}`;
  await serve();
  await client.groups.set("default", { parallel: SLOTS });
  const sweep = (await client.runs.submit({ shell, count: SWEEP })).id;

  // Meanwhile somebody keeps submitting, and repeats under the same key whatever got no answer.
  const singles: string[] = [];
  let isKilling = true;
  const submitting = (async () => {
    while (isKilling) {
      const submit = () => client.runs.submit({ shell, priority: 1 }, { key: `single-${singles.length}` });
      const { id } = await until(() =>
        submit().catch((error) => (error.kind === "refused" ? Promise.reject(error) : undefined)),
      );
      singles.push(id);
      await sleep(150);
    }
  })();

  const progress: number[] = [];
  for (const [round, pause] of fc.sample(fc.noBias(fc.nat(400)), { seed, numRuns: KILLS }).entries()) {
    await sleep(pause);
    await kill();
    progress.push(linesOf(journal).length);
    // Every fifth scheduler is killed about when it opens its home and recovers.
    if (round % 5 === 3) {
      launch();
      continue;
    }
    await serve();
    // On a slow machine recovery outlasts most pauses, and the kills would all fall at one point of the drain.
    await until(() => linesOf(journal).length > progress[round] || progress[round] >= 2 * SWEEP);
  }
  isKilling = false;
  await submitting;
  for (const id of [sweep, ...singles]) expect(await client.runs.wait(id)).toMatchObject({ id, status: "succeeded" });

  const started: string[] = [];
  const owners = new Map<string, string>();
  for (const [what, slot, id] of linesOf(journal).map((line) => line.split(" "))) {
    expect(Number(slot)).toBeLessThan(SLOTS);
    expect(owners.get(slot), `the owner of slot ${slot} at the ${what} of ${id}`).toBe(what === "end" ? id : undefined);
    if (what === "end") owners.delete(slot);
    else owners.set(slot, id);
    if (what === "start") started.push(id);
  }
  const accepted = [...singles, ...Array.from({ length: SWEEP }, (_, index) => `${sweep}.${index}`)];
  expect(started.sort()).toEqual(accepted.sort());
  expect(owners.size).toBe(0);
  await until(async () => (await client.groups.get("default")).used === 0);
  const inDrain = new Set(progress.filter((lines) => lines < 2 * SWEEP)).size;
  console.log(`${accepted.length} jobs, ${KILLS} kills, ${inDrain} of them at different points of the drain.`);
  expect(inDrain).toBeGreaterThan(KILLS / 3);
});

it("finishes cancelling 10,000 runs although the scheduler is killed half-way", async () => {
  const { client, serve, kill } = useMachine();
  const gate = createGate(temporaryFolder());
  await serve();
  await client.groups.set("default", { parallel: SLOTS });
  const { id } = await client.runs.submit({ command: gate.command, count: 10_000 });
  const pids = await gate.reached(SLOTS);
  const exists = (run) => client.runs.get(run).catch(() => undefined);
  await until(() => exists(`${id}.9999`), 300);

  const change = await client.call("cancelRun", { params: { id } });
  const counts = async () => ((await client.runs.get(id, { fold: true })) as SetView).counts;
  const cancelled = await until(async () => {
    const { cancelled = 0 } = await counts();
    return cancelled >= 4_000 && cancelled;
  }, 300);
  await kill();
  expect(cancelled).toBeLessThan(9_000);

  const restarted = performance.now();
  await serve();
  expect((await client.runs.wait(id)).status).toBe("cancelled");
  console.log(
    `Killed at ${cancelled} cancelled; the rest took ${Math.round((performance.now() - restarted) / 1000)} s.`,
  );
  expect(await counts()).toEqual({ cancelled: 10_000 });
  const runs = await client.runs.list({ id });
  expect(runs.filter((run) => run.kind === "run" && run.status === "cancelled")).toHaveLength(10_000);
  await until(async () => (await client.call("getChange", { params: { id: change.id } })).done);
  await until(async () => (await client.groups.get("default")).used === 0);
  expect(gate.pids()).toEqual(pids);
  for (const pid of pids) await until(() => !isRunning(pid));
  gate.close();
});

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

it("lets one of many schedulers that start at once have the home, and tells the others", async () => {
  const { start, client } = useMachine();
  const refusals: string[] = [];
  for (let count = 0; count < 6; count++) {
    const child = start("serve", "--gpus", "none", "--port", "0");
    let text = "";
    child.stderr.on("data", (part) => (text += part));
    child.on("close", (status) => refusals.push(`${status} ${text}`));
  }
  await until(() => refusals.length === 5 && client.info().catch(() => undefined));
  for (const refusal of refusals) expect(refusal).toMatch(/^2 .*a scheduler is already running/s);
  expect((await client.runs.wait((await client.runs.submit({ command: ["true"] })).id)).status).toBe("succeeded");
  expect(refusals).toHaveLength(5);
});
