import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { expect, it, onTestFinished } from "vitest";
import { openHome } from "../../local/home.ts";
import { BUILT_CLI } from "../../test/support/cli.ts";
import { temporaryFolder } from "../../test/support/jobs.ts";
import { until, useMachine } from "./machine.ts";

const SERVE = [process.execPath, BUILT_CLI, "serve", "--gpus", "none", "--port", "0"];

/** Each system call, with the lines of the trace on which it began and ended. */
function callsIn(trace: string) {
  const calls: { text: string; began: number; ended: number }[] = [];
  const open = new Map<string, (typeof calls)[number]>();
  for (const [index, line] of trace.split("\n").entries()) {
    const [, thread, text = ""] = /^(\d+) +(.*)/.exec(line) ?? [];
    if (text.startsWith("<...")) Object.assign(open.get(thread) ?? {}, { ended: index });
    else {
      calls.push({ text, began: index, ended: text.endsWith("<unfinished ...>") ? Infinity : index });
      open.set(thread, calls.at(-1));
    }
  }
  return calls;
}

it("syncs each write before it answers, and a job's intent before it starts", async () => {
  const { home, cwd, client, cli } = useMachine();
  const file = join(cwd, "trace");
  const calls = "trace=pwrite64,write,writev,fsync,fdatasync,execve";
  // Slow syncs, so that an answer which did not wait would come first.
  const flags = ["-f", "-y", "-s", "4200", "-e", calls, "-e", "inject=fdatasync:delay_enter=30000", "-o", file];
  const strace = spawn("strace", [...flags, ...SERVE], { env: { PATH: process.env.PATH, SLOTWISE_HOME: home } });
  const exited = once(strace, "exit");
  onTestFinished(async () => void (await cli("stop")));
  await until(() => existsSync(join(home, "server.json")));

  // One request at a time, so the answers are in this order. Each has texts that only its writes have.
  const requests: [string[], () => Promise<unknown>][] = [
    [["mark-group"], () => client.groups.set("mark-group", { parallel: 2 })],
    [["mark-held"], () => client.runs.submit({ command: ["echo", "mark-held"], hold: true })],
    [
      ["mark-sweep"],
      () => client.call("submitRun", { body: { command: ["echo", "mark-sweep"], hold: true, count: 3 } }),
    ],
    [["mark-task"], () => client.tasks.add("mark-task", { command: ["true"] })],
    [["mark-timer", "hometimers"], () => client.schedules.set("mark-timer", { every: "1d", task: "mark-task" })],
  ];
  for (const [, send] of requests) await send();
  await client.runs.wait((await client.runs.submit({ command: ["echo", "mark-job"] })).id);
  await cli("stop");
  await exited;

  const trace = callsIn(readFileSync(file, "latin1"));
  const onLog = (name: RegExp) => trace.filter(({ text }) => name.test(text) && /^\w+\(\d+<[^>]*\.db-wal>/.test(text));
  const syncedAt = (mark: string): number => {
    const written = onLog(/^pwrite64/).find(({ text }) => text.includes(mark))?.ended ?? Infinity;
    return onLog(/^f(data)?sync/).find(({ began }) => began > written)?.ended ?? Infinity;
  };
  const answers = trace.filter(({ text }) => /^writev?\(\d+<(socket|TCP).*HTTP\/1\.1 2/.test(text));
  for (const [index, [marks]] of requests.entries()) {
    for (const mark of marks) expect(syncedAt(mark), mark).toBeLessThan(answers[index].began);
  }
  const started = trace.find(({ text }) => text.startsWith("execve") && text.includes("mark-job"));
  for (const mark of ["mark-job", "intentUntil", "homedefinitions"])
    expect(syncedAt(mark), mark).toBeLessThan(started.began);
  const ended = answers.find(({ text }) => text.includes('status\\":\\"succeeded'));
  expect(syncedAt('status\\":\\"succeeded')).toBeLessThan(ended.began);
});

it("migrates whole after a kill at each sync and rename", async () => {
  const oldHome = async () => {
    const home = temporaryFolder();
    await extract({ file: "test/fixtures/home-format-1.tar.gz", cwd: home });
    return home;
  };
  const summaryOf = async (home: string) => {
    const { commits, close } = await openHome(home);
    const summary = [commits.read((rows) => rows.count()), commits.draw("runs")];
    await close();
    return summary;
  };
  const whole = await summaryOf(await oldHome());
  // Every rename is followed by a sync, so this stops on both sides of each.
  for (let nth = 1, isMigrated = false; !isMigrated; nth++) {
    const home = await oldHome();
    const flags = ["-o", "/dev/null", "-e", "trace=fsync", "-e", `inject=fsync:signal=KILL:when=${nth}`];
    const { signal } = spawnSync("strace", [...flags, ...SERVE], {
      env: { PATH: process.env.PATH, SLOTWISE_HOME: home },
      timeout: 60_000,
    });
    expect(signal).toBe("SIGKILL");
    isMigrated = existsSync(join(home, "tables.format-1"));
    expect(await summaryOf(home), `sync ${nth}`).toEqual(whole);
  }
});
