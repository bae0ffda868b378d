import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { readServerFile } from "../../client/home.ts";
import { createClient } from "../../client/index.ts";
import { allProcesses, isAlive, send } from "../../local/batch/processes.ts";
import { createGate, recordingLog, temporaryFolder } from "../support/jobs.ts";
import { fakeNvidiaSmi } from "./fake-nvidia-smi.ts";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The built CLI, in processes of its own, on a temporary home. */
function machine(limits = "", stdio: any = "pipe") {
  const cwd = temporaryFolder();
  const home = join(cwd, "home");
  const env = { PATH: process.env.PATH, SLOTWISE_HOME: "home" };
  const { log, lines, until } = recordingLog();
  const { call } = createClient({ home, env: {} });
  const run = (id) => call("getRun", { params: { id } }) as Promise<any>;
  return {
    cwd,
    home,
    env,
    call,
    run,
    until,
    printed: () => lines.map((line) => line.message).join(""),
    untilStatus: (id, status) => until(async () => (await run(id)).status === status),
    submit: async (body) => (await call("submitRun", { body })).id,
    gate() {
      const gate = createGate(temporaryFolder());
      onTestFinished(gate.close);
      return gate;
    },
    cli: (...args) =>
      new Promise<any>((resolve) => {
        execFile(process.execPath, [CLI, ...args], { cwd, env }, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, stdout, stderr }),
        );
      }),
    async serve(...args) {
      const child = spawn("sh", ["-c", `${limits} exec "$@"`, "sh", process.execPath, CLI, "serve", ...args], {
        cwd,
        env,
        stdio,
      });
      onTestFinished(() => void child.kill("SIGKILL"));
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => log.info(String(text)));
      await until(() => lines.some(({ message }) => /ready/.test(message) && message.includes(`pid ${child.pid},`)));
      return child;
    },
  };
}

it("after kill -9, a running job keeps its slot and GPU, reports its real exit code, and the queue goes on", async () => {
  const { serve, submit, gate, run, untilStatus, call } = machine();
  const first = await serve("--gpus", "0:24GB,1:24GB");
  const [outlives, endsMeanwhile] = [gate(), gate()];
  const ids = [];
  for (const each of [outlives, endsMeanwhile]) {
    ids.push(await submit({ command: each.command, gpus: 1 }));
    await each.reached();
  }
  const next = await submit({ shell: 'echo "slot $SLOTWISE_SLOT, GPU $CUDA_VISIBLE_DEVICES"', gpus: 1 });
  const wide = await submit({ command: ["true"], slots: 2 });
  first.kill("SIGKILL");
  await once(first, "exit");
  endsMeanwhile.open(5);

  await serve("--gpus", "0:24GB,1:24GB");
  await untilStatus(next, "succeeded");
  expect(JSON.stringify(await call("getLogs", { params: { id: next } }))).toContain("slot 1, GPU 1");
  expect(await run(ids[1])).toMatchObject({ status: "failed", exitCode: 5 });
  expect(await run(ids[0])).toMatchObject({ status: "running", attempts: [{ slots: [0] }] });
  expect((await run(wide)).status).toBe("queued");

  outlives.open(7);
  await untilStatus(wide, "succeeded");
  await untilStatus(ids[0], "failed");
  expect(await run(ids[0])).toMatchObject({ exitCode: 7, attempts: [{ number: 1 }] });
  expect([outlives.pids().length, endsMeanwhile.pids().length]).toEqual([1, 1]);
});

it("runs every accepted job exactly once, wherever kill -9 falls", async () => {
  const { serve, submit, untilStatus, until, cwd, call } = machine();
  const tally = join(cwd, "tally");
  writeFileSync(tally, "");
  const ran = () => readFileSync(tally, "utf8").split("\n").filter(Boolean);
  let server = await serve("--gpus", "none");
  await call("setGroup", { params: { name: "default" }, body: { parallel: 4 } });
  const id = await submit({ shell: `echo $SLOTWISE_INDEX >>'${tally}'`, count: 24 });
  for (const progress of [3, 12]) {
    await until(() => ran().length >= progress);
    server.kill("SIGKILL");
    await once(server, "exit");
    server = await serve("--gpus", "none");
  }
  await untilStatus(id, "succeeded");
  expect(
    ran()
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual(Array.from({ length: 24 }, (_, index) => index));
});

it("detaches, refuses a second scheduler, and stops without stopping jobs", async () => {
  const { cli, cwd, home, submit, gate, call } = machine();
  writeFileSync(join(cwd, "setup.yaml"), "groups: { wide: { parallel: 3 } }\n");
  const started = await cli("serve", "--detach", "--gpus", "none", "--apply", "setup.yaml");
  const server = readServerFile(home);
  onTestFinished(() => void (server && readServerFile(home) && process.kill(server.pid, "SIGKILL")));
  expect(started).toMatchObject({ status: 0, stdout: expect.stringContaining(`ready at ${server?.url}`) });
  expect([home, join(home, "server.json")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(JSON.stringify(await call("listGroups"))).toContain('"wide"');

  const second = await cli("serve", "--detach", "--gpus", "none");
  expect(second).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`already running in ${home} (pid ${server?.pid}`),
  });

  const job = gate();
  await submit({ command: job.command, group: "wide" });
  const [pid] = await job.reached();
  expect(await cli("stop")).toMatchObject({ status: 0, stdout: expect.stringContaining("1 job") });
  expect(existsSync(join(home, "server.json"))).toBe(false);
  expect(process.kill(pid, 0)).toBe(true);
  expect(await cli("stop")).toMatchObject({ status: 3, stderr: expect.stringContaining("no scheduler is running") });
});

it("takes --foreign-use when detached, and says why when it cannot", async () => {
  const { cli, env, home } = machine();
  const smi = fakeNvidiaSmi();
  env.PATH = smi.PATH;
  onTestFinished(() => void (readServerFile(home) && process.kill(readServerFile(home).pid, "SIGKILL")));
  const serve = (size) => cli("serve", "--detach", "--gpus", "0:24GB", "--foreign-use", size);
  expect(await serve("lots")).toMatchObject({ status: 2, stderr: expect.stringContaining("--foreign-use lots") });
  smi.script("echo Failed to initialize NVML; exit 18");
  expect(await serve("1GB")).toMatchObject({ status: 2, stderr: expect.stringMatching(/--foreign-use: .*NVML/) });
  smi.show([2048]);
  expect((await serve("1GB")).status).toBe(0);
  expect(readFileSync(join(home, "serve.log"), "utf8")).toMatch(/GPU 0 is avoided: .* 2 GB/);
  await cli("stop");
});

it("prints each step, notifies, and ends cleanly on SIGTERM", async () => {
  const { serve, submit, until, printed, cwd } = machine();
  const server = await serve("--gpus", "none", "--notify-command", "cat >draft; mv draft notified");
  const id = await submit({ command: ["no\u001b[2Jsuch\u009bprogram"], notify: "error" });
  await until(() => existsSync(join(cwd, "notified")));
  expect(JSON.parse(readFileSync(join(cwd, "notified"), "utf8"))).toMatchObject({ id, status: "failed" });
  server.kill("SIGTERM");
  expect(await once(server, "close")).toEqual([0, null]);
  expect(printed()).toMatch(/run 1\b.*failed/);
  expect(printed().replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});

it("does not stay up when its --apply file is refused", async () => {
  const { cli, cwd, home } = machine();
  writeFileSync(join(cwd, "setup.yaml"), "grups: {}\n");
  const result = await cli("serve", "--gpus", "none", "--apply", "setup.yaml");
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("grups") });
  expect(readServerFile(home)).toBeUndefined();
});

it("says why it refuses changes once the disk has failed a write, and still answers reads", async () => {
  const { serve, submit, run, cli } = machine("ulimit -f 144;");
  await serve("--gpus", "none");
  const kept = await submit({ command: ["true"], hold: true });
  const large = submit({ command: ["true"], hold: true, metadata: { notes: "x".repeat(80_000) } });
  await expect(large).rejects.toMatchObject({
    status: 507,
    message: expect.stringMatching(/cannot write to .*I\/O error/),
  });
  expect((await run(kept)).status).toBe("held");
  expect((await cli("doctor")).stdout).toMatch(/^problem +store +Every change is refused/m);
});

describe.runIf(process.platform === "linux")("the spawner", () => {
  const spawnerOf = (server) => allProcesses().find(({ parent }) => parent === server.pid)?.pid as number;

  it("gives a job no descriptor that serve inherited", async () => {
    const leaked = openSync("/dev/null", "r");
    onTestFinished(() => closeSync(leaked));
    const others = Array.from({ length: 198 }, (_, at) => ([3, 9, 10, 200].includes(at + 3) ? leaked : "ignore"));
    const { serve, submit, untilStatus, call } = machine("", ["pipe", "pipe", "pipe", ...others]);
    const server = await serve("--gpus", "none");
    expect(existsSync(`/proc/${server.pid}/fd/200`)).toBe(true);
    const id = await submit({ shell: "ls /proc/$$/fd; exit" });
    await untilStatus(id, "succeeded");
    expect((await call("getLogs", { params: { id } })).text).toBe("0\n1\n2\n");
  });

  it("ends with its scheduler, while jobs go on", async () => {
    const { serve, submit, gate, until } = machine();
    const server = await serve("--gpus", "none");
    const [spawner, job] = [spawnerOf(server), gate()];
    await submit({ command: job.command });
    const [pid] = await job.reached();
    expect(isAlive(spawner)).toBe(true);
    server.kill("SIGKILL");
    await until(() => !isAlive(spawner));
    expect(isAlive(pid)).toBe(true);
  });

  it("is replaced when killed, and both a running job and one that it had yet to start run once", async () => {
    const { serve, submit, gate, run, untilStatus, call, printed } = machine();
    const spawner = spawnerOf(await serve("--gpus", "none"));
    await call("setGroup", { params: { name: "default" }, body: { parallel: 2 } });
    const [early, late] = [gate(), gate()];
    const running = await submit({ command: early.command });
    await early.reached();
    send(spawner, "SIGSTOP");
    const starting = await submit({ command: late.command });
    await untilStatus(starting, "running").finally(() => send(spawner, "SIGKILL"));
    late.open(0);
    await untilStatus(starting, "succeeded");
    early.open(7);
    await untilStatus(running, "failed");
    expect(await run(running)).toMatchObject({ exitCode: 7, attempts: [{ number: 1 }] });
    expect([early.pids().length, late.pids().length]).toEqual([1, 1]);
    expect(printed()).toContain("the process that starts jobs ended with SIGKILL");
  });

  it("does not start a job that was cancelled while it stalled", async () => {
    const { serve, submit, untilStatus, cli, cwd } = machine();
    const spawner = spawnerOf(await serve("--gpus", "none"));
    send(spawner, "SIGSTOP");
    try {
      const id = await submit({ command: ["touch", join(cwd, "ran")] });
      await untilStatus(id, "running");
      await cli("cancel", id);
      await untilStatus(id, "cancelled");
    } finally {
      send(spawner, "SIGCONT");
    }
    await untilStatus(await submit({ command: ["true"] }), "succeeded");
    expect(existsSync(join(cwd, "ran"))).toBe(false);
  });
});
