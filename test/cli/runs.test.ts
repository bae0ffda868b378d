import { expect, it } from "vitest";
import { useShell } from "./shell.ts";

const widest = (text: string) => Math.max(...text.split("\n").map((line) => line.length));
const NARROW = { columns: 80, env: { NO_COLOR: "1" } };

it("streams a run's log through its retries, and exits as the run ended", async () => {
  const { attempt, text, json } = await useShell();
  const flags = "run --wait --retries 1 --retry-delay 0 --shell".split(" ");
  const result = await attempt([...flags, 'echo "try $SLOTWISE_ATTEMPT"; exit 7']);
  expect(result).toMatchObject({ status: 1, stdout: "try 1\ntry 2\n", stderr: expect.stringMatching(/1 failed: .*7/) });
  expect(await text("logs 1")).toBe("try 2");
  expect(await json("logs 1 --attempt 1")).toEqual({ id: "1", attempt: 1, text: "try 1\n" });
  expect(await text("show 1")).toMatch(/^2 +failed +7 +0 /m);
  expect(await json("run --wait -- echo hi")).toMatchObject({ id: "2", status: "succeeded", exitCode: 0 });
});

it("gives a pipe the exact log, and a terminal nothing that could drive it", async () => {
  const { attempt, text } = await useShell();
  const log = "\x1b[31mred\x1b[0m\x1b]0;title\x07\n";
  expect((await attempt(["run", "--wait", "--name", log, "--", "printf", "%s", log])).stdout).toBe(log);
  expect(await text("logs 1", NARROW)).toBe("\x1b[31mred\x1b[0m\n\x1b[0m");
  expect((await text("status", NARROW)) + (await text("show 1", NARROW))).not.toMatch(/[^\P{Cc}\n]/u);
});

it("follows a held run into its start, and through a restart of the scheduler", async () => {
  const { harness, attempt, text } = await useShell();
  const gate = harness.gate();
  const id = await text(["run", "--hold", "--", "sh", "-c", 'echo before; "$@"; echo after', "sh", ...gate.command]);
  const said = { "Waiting for it": () => {}, before: () => {}, "not answering": () => {} };
  const [waiting, started, missed] = Object.keys(said).map(
    (phrase) => new Promise((resolve) => Object.assign(said, { [phrase]: resolve })),
  );
  const onOutput = (all: string) => Object.entries(said).map(([phrase, resolve]) => all.includes(phrase) && resolve());
  const following = attempt(`logs ${id} --follow`, { onOutput });
  await waiting;
  expect(await text(`release ${id}`)).toBe("Released 1 run.");
  await started;
  await harness.restart({}, () => missed);
  gate.open(0);
  expect(await following).toMatchObject({ status: 0, stdout: expect.stringMatching(/^before\n.*after\n$/s) });
});

it("lets a user find a sweep's failures, fix a variable and rerun only those", async () => {
  const { attempt, text, json } = await useShell();
  await text("group set gpu --parallel 3 --env MOST=2");
  const id = await text([
    ..."run --group gpu --sweep n=1,2,3,4 --shell".split(" "),
    'test "$SLOTWISE_PARAM_N" -le "$MOST"',
  ]);
  expect(await attempt(`wait ${id}`)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("2 failed, 2 succeeded"),
  });

  const status = await text("status", NARROW);
  expect(status).toMatch(/^gpu +0\/3 □□□$/m);
  expect(status.match(/^1\S* /gm)).toEqual(["1 "]);
  expect(widest(status)).toBeLessThanOrEqual(80);
  expect((await json("status")).runs.map((run) => run.id)).toEqual(["1.0", "1.1", "1.2", "1.3"]);
  expect((await text(`status ${id} --status failed`)).match(/^1\S+/gm)).toEqual(["1.2", "1.3"]);
  expect(await text("why 1.2")).toMatch(/\b1\b/);

  await text(`env set MOST=4 --run ${id}`);
  expect(await text("env list --run 1.2")).toMatch(/^MOST +run +group +4$/m);
  expect(await text(`rerun ${id}`)).toMatch(/^Requeued 2 runs\./);
  await text("wait --group gpu");
  expect((await json(`show ${id}`)).runs.map((run) => run.attempts.length)).toEqual([1, 1, 2, 2]);
});

it("pages in every run of a large sweep, and says when a list is cut short", async () => {
  const { text, json } = await useShell();
  const id = await text("run --hold --count 1010 -- true");
  expect(new Set((await json(`show ${id}`)).runs.map((run) => run.id)).size).toBe(1010);
  expect(await text(`show ${id}`)).toMatch(/^1\.49 .*\n… and 960 more/m);
  expect(await text(`status ${id}`)).toMatch(/^1\.49 .*\nMore runs match; --all lists them\.$/m);
});

it("draws a pipeline, and reads one party's log", async () => {
  const { text } = await useShell();
  await text("group set default --parallel 3");
  const stdin = `
    steps:
      prepare: { command: ["true"] }
      train:
        after: prepare
        parties:
          guest: { shell: echo guest }
          host: { shell: echo host $RANK, replicas: 2 }`;
  await text("run --wait --file -", { stdin });
  expect(await text("show 1")).toMatch(/^● prepare +succeeded .*\n● train +succeeded .* prepare/m);
  expect(await text("logs 1.train --party host --rank 1")).toMatch(/^host \d$/);
  expect(await text("logs 1 --party guest")).toBe("guest");
  await expect(text("logs 1 --party gest")).rejects.toThrow(/Did you mean "guest"/);
});

it("holds, edits, cancels and cleans by id and by selection", async () => {
  const { attempt, text, json } = await useShell();
  await text("group pause default");
  for (const key of ["a", "b", "b", "c"]) await text(`run --key ${key} --timeout 1h -- true`);
  expect(await text("hold 1 2")).toBe("Held 2 runs.");
  await text("edit 1 --priority 5 --unset timeout -- echo new");
  const { spec } = await json("show 1");
  expect(spec).toMatchObject({ priority: 5, command: ["echo", "new"] });
  expect(spec.timeout).not.toBe(3600);
  expect(await text("cancel --status held")).toBe("Cancelled 2 runs.");
  expect((await attempt("hold 1")).status).toBe(2);
  expect(await text("clean --older-than 1d")).not.toMatch(/Removed [1-9]/);
  expect(await text("clean")).toMatch(/^Removed 2 runs\./);
  expect((await json("status --all")).runs).toMatchObject([{ status: "queued" }]);
});

it("manages groups and limits", async () => {
  const { text, json } = await useShell();
  await text("group set io --parallel 2 --timeout 1h --retries 1 --slot-env 1:DISK=a:b=c");
  const group = await json("group set io --unset retries");
  expect(group).toMatchObject({ parallel: 2, timeout: 3600, slotEnv: { 1: { DISK: "a:b=c" } } });
  expect(group.retries).toBeUndefined();
  await text("group pause io");
  expect(await text("group list")).toMatch(/^io +0\/2 □□ +paused +timeout=1h +DISK$/m);
  expect(await json("group resume io")).toMatchObject({ paused: false });
  await text("run --wait --concurrency-limit 4 --concurrency-group db -- true");
  expect(await text("limit list")).toMatch(/^db +\d\/4/m);
  await text("limit set spare 1");
  expect([await text("limit remove spare"), await text("group remove io")]).toEqual(["Removed spare.", "Removed io."]);
});
