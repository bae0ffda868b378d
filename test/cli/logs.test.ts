import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { foreground } from "../../shared/usecases/wiring.ts";
import { cli, cliJson, cliText } from "../support/cli.ts";
import { likeCloudWatch } from "../support/cloudwatch.ts";
import { signal } from "../support/faults.ts";
import { useLocal } from "../support/local.ts";

const numbers = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => from + at).join("\n");

/** A scheduler whose requests for logs are kept. */
async function recording(shape = (logs) => logs) {
  const asked = [];
  const h = await useLocal({
    wrap(services) {
      const logs = shape(services.logs);
      return { ...services, logs: { ...logs, getLogEvents: (input) => asked.push(input) && logs.getLogEvents(input) } };
    },
  });
  return { h, asked };
}

/** Starts a command on a terminal. `shown` resolves once it has printed `text`. */
function watching(args: string[], h, text: string) {
  const { fire, fired } = signal();
  const result = cli(args, { home: h.home, columns: 80, onOutput: (all) => all.includes(text) && fire() });
  return { shown: fired, result };
}

it.each([
  ["files", undefined, 1],
  ["CloudWatch's short and empty pages", likeCloudWatch, 2],
])("prints a tail without reading the rest, from %s", async (_, shape, calls) => {
  const { h, asked } = await recording(shape);
  await h.ended(await h.submit({ command: ["seq", "30000"] }));
  expect(await cliText(["logs", "1", "--tail", "3"], h)).toBe(numbers(29_998, 30_000));
  expect(asked).toHaveLength(calls);
  expect((await cliText(["logs", "1", "-n", "11000"], h)) === numbers(19_001, 30_000)).toBe(true);
  expect(await cliText(["logs", "1", "--tail", "0"], h)).toBe("");
  await h.ended(await h.submit({ shell: "printf 'a\\nb'" }));
  expect((await cli(["logs", "2", "--tail", "9"], h)).stdout).toBe("a\nb\n");
});

it("bounds a tail by the job's times, and follows the token through more empty pages than one request takes", async () => {
  let empties = 40;
  const { h, asked } = await recording((logs) => ({
    getLogEvents: (input) => likeCloudWatch(logs, { empties }).getLogEvents(input),
  }));
  const run = await h.ended(await h.submit({ shell: "echo first; printf '1%%\\rlast\\n'; exit 1" }));
  asked.length = 0;
  expect(await cliText(["logs", "1", "--tail", "1"], h)).toBe("1%\rlast");
  const { startedAt, endedAt } = run.attempts[0];
  for (const { startTime, endTime } of asked) {
    expect((Date.parse(startedAt) - startTime) / 60_000).toBeCloseTo(10, 0);
    expect((endTime - Date.parse(endedAt)) / 60_000).toBeCloseTo(10, 0);
  }
  empties = 3;
  expect(await foreground(h.services).executor.tailLog(asked[0].logStreamName, {})).toEqual(["first", "last"]);
});

it("follows on from a tail, and through a later attempt in full", async () => {
  const h = await useLocal();
  const gate = h.gate();
  await h.submit({ shell: `seq 3; (${gate.shell}); code=$?; echo end; exit $code`, retries: 1, retryDelay: 0 });
  await h.until(async () => (await cliText(["logs", "1"], h)).endsWith("3"));
  const { shown, result } = watching(["logs", "1", "--follow", "--tail", "1"], h, "3\n");
  await shown;
  gate.open(1);
  gate.open(0);
  expect((await result).stdout).toBe("3\nend\n1\n2\n3\nend\n");
});

it("takes a tail back into the log of a worker that was replaced", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const shell = `echo "a $$"; echo b; ${gate.shell}`;
  await h.client.groups.set("default", { parallel: 2 });
  await h.submit({ parties: { main: { command: gate.command }, work: { shell } } });
  const log = (...flags: string[]) => cliText(["logs", "1", "--party", "work", ...flags], h);
  await gate.reached(2);
  await h.until(async () => (await log()).endsWith("b"));
  expect(h.loseHost(({ env }) => env.SLOTWISE_PARTY === "work")).toBe(1);
  const whole = await h.until(async () => /b\na \d+\nb$/.test(await log()) && log());
  expect(await log("--tail", "3")).toBe(whole.replace(/^.*\n/, ""));
});

it("draws a progress bar on one line under run --wait, as it goes", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const shell = `printf '\\r1%%\\r2%%'; (${gate.shell}); printf '\\r3%%\\ndone\\n'`;
  const { shown, result } = watching(["run", "--wait", "--shell", shell], h, "\r2%");
  await shown;
  gate.open();
  expect((await result).stdout).toBe("\r1%\r2%\r3%\ndone\n");
});

it("says when each line began, and nothing where it does not know", async () => {
  const h = await useLocal();
  // On a machine that stalls for a second a line rightly has no time, so it is tried again.
  const { id, before, log } = await h.until(async () => {
    const before = Date.now();
    const { id } = await h.ended(await h.submit({ shell: "echo one; echo two" }));
    const log = await cliJson(["logs", id, "--timestamps"], h);
    return !log.times.includes(null) && { id, before, log };
  });
  const [first, second] = log.times.map(Date.parse);
  expect([before <= first, first <= second, second <= Date.now()]).toEqual([true, true, true]);
  const [one, two] = log.times.map((time) => `${time.slice(0, 19)}Z`);
  expect(await cliText(["logs", id, "--timestamps"], h)).toBe(`${one} one\n${two} two`);

  const [speak, spoken] = [h.gate(), h.gate()];
  const unseen = await h.submit({ shell: `(${speak.shell}); echo meanwhile; ${spoken.shell}` });
  await speak.reached();
  const [{ container }] = h.local.runner.liveJobs();
  const { file } = h.local.runner.logStream(container.logStreamName);
  await h.restart({}, async () => {
    speak.open();
    await h.until(() => readFileSync(file, "utf8") === "meanwhile\n");
  });
  expect(await cliText(["logs", unseen, "-t"], h)).toBe("-                    meanwhile");
});

it("refuses a tail that makes no sense", async () => {
  const h = await useLocal();
  const { id } = await h.ended(await h.submit({ command: ["echo", "hi"] }));
  expect((await cli(["logs", id, "--tail", "-1"], h)).stderr).toMatch(/--tail -1: expected a whole number from 0/);
  const ask = (query) => h.call("getLogs", { params: { id }, query });
  await expect(ask({ tail: 1, cursor: "1:0:" })).rejects.toThrow(/no `cursor`/);
  await expect(ask({ before: "1:0:" })).rejects.toThrow(/needs `tail`/);
  await expect(ask({ tail: 1, before: "x" })).rejects.toThrow(/not the `earlier` of a page/);
  await expect(ask({ tail: 1, before: "1:0:x" })).rejects.toThrow(/not a cursor of that log/);
});
