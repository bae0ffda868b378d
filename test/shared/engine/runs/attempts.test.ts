import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, slotsFree } from "../../../support/runs.ts";

it("gives two timed-out attempts for a group's 2 s timeout and one retry, and frees the slot", async () => {
  const h = await useLocal();
  await setGroup(h, "short", { timeout: "2s", retries: 1 });
  const run = await h.ended(await h.submit({ group: "short", command: h.gate().command }));
  expect(run).toMatchObject({ status: "timed-out", reason: "it ran past its timeout of 2s" });
  expect(run.attempts.map(({ status, slots }) => [status, slots])).toEqual([
    ["timed-out", [0]],
    ["timed-out", [0]],
  ]);
  await slotsFree(h, "short");
});

it("retries with a doubling pause, frees the slot meanwhile, and keeps each attempt's log", async () => {
  const h = await useLocal();
  const id = await h.submit({
    shell: 'echo "try $SLOTWISE_ATTEMPT"; [ "$SLOTWISE_ATTEMPT" = 3 ]',
    retries: 5,
    retryDelay: 0.1,
  });
  const run = await h.ended(id);
  expect(run.attempts.map(({ exitCode }) => exitCode)).toEqual([1, 1, 0]);
  expect(h.lines.flatMap(({ message }) => /tries again in (\S+),/.exec(message)?.[1] ?? [])).toEqual(["0.1s", "0.2s"]);
  expect(await logsOf(h, id, { attempt: 2 })).toBe("try 2\n");
  expect(await logsOf(h, id)).toBe("try 3\n");
});

it("charges a lost host to its own budget, never takes it for success, and gives up when that is spent", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, lostHostRetries: 1 });
  for (const attempt of [1, 2]) {
    await gate.reached(attempt);
    await h.until(() => h.loseHost(({ runId }) => runId === id) > 0);
  }
  const run = await h.ended(id);
  expect(run).toMatchObject({ status: "failed", exitCode: null, reason: expect.stringContaining("its host was lost") });
  expect(run.attempts).toHaveLength(2);
});

it("keeps the slot of a cancelled run until its job has really stopped", async () => {
  const h = await useLocal({ graceSeconds: 30 });
  const [running, cleaning] = [h.gate(), h.gate()];
  const id = await h.submit({ shell: `clean() { ${cleaning.shell}; }; trap clean TERM; (${running.shell}) & wait` });
  const next = await h.submit({ command: ["true"] });
  const [pid] = await running.reached();
  await h.client.runs.cancel(id);
  await cleaning.reached();
  expect([(await h.run(id)).status, (await h.run(next)).status]).toEqual(["stopping", "queued"]);
  cleaning.open(0);
  expect((await h.ended(id)).status).toBe("cancelled");
  expect((await h.ended(next)).status).toBe("succeeded");
  expect(existsSync(`/proc/${pid}/fd/0`)).toBe(false);
});

it("names a command that does not exist, and disturbs nothing else", async () => {
  const h = await useLocal();
  const id = await h.submit({ command: ["no-such-program", "--fast"], cwd: h.scratch });
  expect(await h.ended(id)).toMatchObject({
    status: "failed",
    exitCode: 127,
    reason: expect.stringContaining('"no-such-program"'),
  });
  expect((await h.ended(await h.submit({ command: ["true"] }))).status).toBe("succeeded");
});

it("passes arguments exactly, even those that Batch refuses", async () => {
  const h = await useLocal();
  const words = ["a b", "", "it's", '"$HOME" `id`', "Ref::x", "{{nothing}}", "*", "é\\n"];
  const id = await h.submit({ command: ["printf", "[%s]\\n", ...words] });
  await h.ended(id);
  expect(await logsOf(h, id)).toBe(words.map((word) => `[${word}]\n`).join(""));
});

it("runs under any label, since the names that services see are derived", async () => {
  const h = await useLocal();
  const name = `v1.2 / ünï ${"long ".repeat(45)}`;
  expect(await h.ended(await h.submit({ command: ["true"], name }))).toMatchObject({ status: "succeeded", name });
});

it("ends a run that cannot start within its max-wait, and does not retry it", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  const run = await h.ended(await h.submit({ command: ["true"], maxWait: 0.2, retries: 3 }));
  expect(run).toMatchObject({ status: "timed-out", attempts: [], reason: expect.stringContaining("max-wait") });
});

it("starts a delayed run by itself, and not early", async () => {
  const h = await useLocal();
  const run = await h.ended(await h.submit({ command: ["true"], delay: 0.5 }));
  expect(Date.parse(run.attempts[0]?.grantedAt ?? "") - Date.parse(run.createdAt)).toBeGreaterThanOrEqual(500);
});

it("reports the real exit code of a job that ended in time while the scheduler was away past its timeout", async () => {
  let skew = 0;
  const h = await useLocal({ clock: { now: () => Date.now() + skew, sleep } });
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, timeout: "1h" });
  await h.untilStatus(id, "running");
  await gate.reached();
  // The job's wrapper writes down the exit code after the command has gone.
  const { pid } = h.local.runner.hosts()[0].leader;
  await h.restart({}, async () => {
    gate.open(7);
    await h.until(() => !existsSync(`/proc/${pid}`));
    skew = 2 * 3_600_000;
  });
  const run = await h.ended(id);
  expect(run).toMatchObject({ status: "failed", exitCode: 7 });
  expect(run.endedAt).toBe(run.attempts[0]?.jobs[0]?.endedAt);
});

it("keeps every attempt of a run that is tried more often than one item could hold", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { env: { LARGE: "x".repeat(6000) } });
  const id = await h.submit({ shell: "echo $SLOTWISE_ATTEMPT; exit 1", retries: 11, retryDelay: 0 });
  expect((await h.ended(id)).attempts.map(({ number }) => number)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
  expect(await logsOf(h, id, { attempt: 2 })).toBe("2\n");
});
