import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { readClaim } from "../../local/batch/claim.ts";
import { membersOf } from "../../local/batch/family.ts";
import { cursorNow, newcomers } from "../../local/batch/newcomers.ts";
import { isAlive } from "../../local/batch/processes.ts";
import { temporaryFolder } from "../support/jobs.ts";
import { useLocal } from "../support/local.ts";
import { setGroup } from "../support/runs.ts";
import { useRunner } from "./use-runner.ts";

const onLinux = describe.runIf(process.platform === "linux");
const HOUR = 3_600;
const CARD = { gpus: 1, queue: "gpu-24gb" };
/** Ignores SIGTERM and holds none of the job's pipes, so nothing but following it gives it away. */
const worker = (gate, how = "setsid") =>
  `(trap '' TERM; exec ${how} sh -c '${gate.shell.replaceAll("'", `'\\''`)}' >/dev/null 2>&1) &`;
const claimFile = (batch, id) => join(batch.home, "jobs/live", id, "0.claim");
const claimOf = (batch, id) => readClaim(claimFile(batch, id)) as any;
const cancel = (batch, jobId) => batch.runner.terminateJob({ jobId, reason: "cancelled" });

/** Moves the runner's clock past any grace. */
function skipAhead() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2 * HOUR * 1_000 });
  onTestFinished(() => void vi.useRealTimers());
}

/** A launcher with one worker, on the only card. Its grace lasts until `killWorker`. */
async function launch(how = "setsid", request = {}) {
  const batch = await useRunner("0:24GB", { graceSeconds: HOUR });
  const [launcher, work] = [batch.gate(), batch.gate()];
  const id = await batch.submit(`${worker(work, how)} ${launcher.shell}`, { ...CARD, ...request });
  const [[main], [pid]] = await Promise.all([launcher.reached(), work.reached()]);
  const exited = () => batch.until(() => claimOf(batch, id).exit);
  async function killWorker() {
    const next = await batch.submit(`grep -s '^State:.[^Z]' /proc/${pid}/status; echo next`, CARD);
    await exited();
    await batch.restart();
    expect([(await batch.describe(next)).status, isAlive(pid)]).toEqual(["RUNNABLE", true]);
    skipAhead();
    await batch.ended(next);
    expect(await batch.output(next)).toEqual(["next"]);
    return batch.ended(id);
  }
  return { batch, id, launcher, work, main: main as number, pid: pid as number, exited, killWorker };
}

onLinux("a worker that ignores SIGTERM keeps the card until it is killed", () => {
  it("after a cancel", async () => {
    const job = await launch();
    await cancel(job.batch, job.id);
    expect((await job.killWorker()).statusReason).toBe("cancelled");
  });

  it("after a timeout", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 61_000 });
    onTestFinished(() => void vi.useRealTimers());
    const job = await launch("setsid", { timeout: { attemptDurationSeconds: 60 } });
    await job.batch.restart(() => vi.useRealTimers());
    expect((await job.killWorker()).statusReason).toMatch(/timeout/);
  });

  it("after its launcher is killed", async () => {
    const job = await launch();
    process.kill(job.main, "SIGKILL");
    expect((await job.killWorker()).container.exitCode).toBe(137);
  });

  it.each([
    [1, "setsid"],
    [0, "setsid"],
    [0, "setsid -f"],
    [0, "env -i"],
    [0, "env -i timeout 600 env --ignore-signal=TERM"],
  ])("after exit %d, if started by %s", async (code, how) => {
    const job = await launch(how);
    job.launcher.open(code);
    expect((await job.killWorker()).container.exitCode).toBe(code);
  });

  it("if its launcher ended while no scheduler ran", async () => {
    const job = await launch();
    await job.batch.restart(() => {
      job.launcher.open();
      return job.exited();
    });
    expect((await job.killWorker()).status).toBe("SUCCEEDED");
  });

  it("if it has no session, parent or variable of the job's, but an earlier scheduler saw it", async () => {
    const job = await launch("setsid env -i");
    await job.batch.restart();
    await job.batch.restart(() => {
      job.launcher.open();
      return job.exited();
    });
    await job.killWorker();
  });

  it("after a preemption", async () => {
    const h = await useLocal({ gpus: "0:24GB", graceSeconds: 0.05 });
    await setGroup(h, "default", { parallel: 2 });
    const work = h.gate();
    await h.submit({ shell: `${worker(work)} wait`, gpus: 1, preemptible: true });
    const [pid] = await work.reached();
    const urgent = await h.submit({ shell: `! grep -s '^State:.[^Z]' /proc/${pid}/status`, gpus: 1, priority: 9 });
    expect((await h.ended(urgent)).status).toBe("succeeded");
  });
});

onLinux("a daemon", () => {
  it("is found although the job exits the moment it has forked it", async () => {
    const batch = await useRunner("none", { graceSeconds: 0 });
    const ids = [];
    while (ids.length < 8) ids.push(await batch.submit("setsid sleep 600 >/dev/null 2>&1 & echo $!"));
    for (const id of ids) {
      await batch.ended(id);
      expect(isAlive(Number(await batch.output(id)))).toBe(false);
    }
  });

  it("gets SIGTERM when the command exits, and what it then prints is logged", async () => {
    const batch = await useRunner("none", { graceSeconds: HOUR });
    const [launcher, work] = [batch.gate(), batch.gate()];
    const env = { DAEMON: `trap 'echo term; exit' TERM; sh -c "$GATE" & wait`, GATE: work.shell };
    const id = await batch.submit(`setsid sh -c "$DAEMON" & ${launcher.shell}`, { env });
    await work.reached();
    await batch.restart();
    launcher.open();
    await batch.ended(id);
    expect(await batch.output(id)).toEqual(["term"]);
  });
});

onLinux("what is not the job's", () => {
  it("includes a job with the same id in another home", async () => {
    const [ours, theirs] = [await launch(), await launch()];
    expect(ours.id).toBe(theirs.id);
    await cancel(ours.batch, ours.id);
    await ours.killWorker();
    expect([theirs.main, theirs.pid].map(isAlive)).toEqual([true, true]);
  });

  it("includes a process that has the id of its command, or of a worker that was seen", async () => {
    const job = await launch();
    const stranger = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    onTestFinished(() => void stranger.kill());
    const file = claimFile(job.batch, job.id);
    await job.batch.restart(async () => {
      job.work.open();
      job.launcher.open();
      await job.exited();
      writeFileSync(file, readFileSync(file, "utf8").replace(/\nmain \d+/, `\nmain ${stranger.pid}`));
      writeFileSync(`${file}.seen`, JSON.stringify({ births: [[stranger.pid, "earlier"]], sessions: [stranger.pid] }));
      expect(membersOf(file).map(({ pid }) => pid)).not.toContain(stranger.pid);
    });
    await job.batch.ended(job.id);
    expect(isAlive(stranger.pid as number)).toBe(true);
  });

  it("is, to a scheduler that a job started, that job; but its own jobs are that job's", async () => {
    const outer = await launch();
    vi.stubEnv("SLOTWISE_JOB_MARKS", claimOf(outer.batch, outer.id).mark);
    onTestFinished(() => void vi.unstubAllEnvs());
    const [inner, later] = [await launch(), await launch()];
    const pids = () => membersOf(claimFile(outer.batch, outer.id)).map(({ pid }) => pid);
    expect(pids()).toEqual(expect.arrayContaining([inner.pid, later.pid]));
    const innerPids = membersOf(claimFile(inner.batch, inner.id)).map(({ pid }) => pid);
    expect([outer.pid, later.pid, inner.pid].map((pid) => innerPids.includes(pid))).toEqual([false, false, true]);
  });

  it("includes the later jobs of a scheduler that the job restarted", async () => {
    const first = await launch();
    vi.stubEnv("SLOTWISE_JOB_MARKS", claimOf(first.batch, first.id).mark);
    onTestFinished(() => void vi.unstubAllEnvs());
    const gate = first.batch.gate();
    await first.batch.submit(gate.shell);
    const [pid] = await gate.reached();
    await cancel(first.batch, first.id);
    await first.killWorker();
    expect(isAlive(pid as number)).toBe(true);
  });
});

onLinux("the wrapper", () => {
  it.each([
    ["logs", ""],
    ["has closed its output", "exec >/dev/null 2>&1;"],
  ])("lets a job that %s finish after kill -9 of its parent, and reports no lost host", async (_, redirect) => {
    const batch = await useRunner("none", { graceSeconds: 0 });
    const gate = batch.gate();
    const id = await batch.submit(`echo ran; ${redirect} kill -9 $PPID; ${gate.shell}`);
    const [pid] = await gate.reached();
    await batch.restart();
    expect([(await batch.describe(id)).status, isAlive(pid as number)]).toEqual(["RUNNING", true]);
    gate.open();
    expect((await batch.ended(id)).statusReason).toMatch(/^The job ran to its end, but its parent shell was killed/);
    expect(await batch.output(id)).toEqual(["ran"]);
  });

  it("still reports the exit code after kill -9 of its first shell", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const id = await batch.submit(gate.shell);
    await gate.reached();
    const { pid } = batch.leaderOf(id);
    process.kill(pid, "SIGKILL");
    await batch.until(() => !isAlive(pid));
    await batch.restart();
    gate.open(6);
    expect((await batch.ended(id)).container.exitCode).toBe(6);
  });

  it("survives a job's kill -9 0, so that the job runs once and keeps its log", async () => {
    const batch = await useRunner();
    const id = await batch.submit("trap 'kill -9 0' EXIT; echo ran");
    expect(await batch.ended(id)).toMatchObject({
      statusReason: "Essential container in task exited",
      container: { exitCode: 137 },
    });
    expect(await batch.output(id)).toEqual(["ran"]);
  });

  it("works whatever the job's PATH is", async () => {
    const batch = await useRunner();
    for (const copies of [{}, { SLOTWISE_LOG_PREFIX: join(batch.home, "copy") }]) {
      const id = await batch.submit(["/bin/echo", "ok"], { env: { PATH: "/opt/v/bin", ...copies } });
      expect((await batch.ended(id)).status).toBe("SUCCEEDED");
      expect(await batch.output(id)).toEqual(["ok"]);
    }
  });

  it("starts a job in its output folder once the scheduler's is deleted", async () => {
    const batch = await useRunner();
    const [before, doomed, SLOTWISE_OUTPUT] = [process.cwd(), temporaryFolder(), join(batch.home, "out")];
    process.chdir(doomed);
    onTestFinished(() => process.chdir(before));
    rmSync(doomed, { recursive: true });
    const id = await batch.submit("pwd", { env: { SLOTWISE_OUTPUT } });
    await batch.ended(id);
    expect(await batch.output(id)).toEqual([SLOTWISE_OUTPUT]);
  });

  it.each(["exit", "cancel", "loss"])("of format 1 is followed to its %s", async (end) => {
    const batch = await useRunner("none", { graceSeconds: 0 });
    const [first, gate] = [batch.gate(), batch.gate()];
    const id = await batch.submit(first.shell);
    await first.reached();
    const file = claimFile(batch, id);
    let leader = 0;
    await batch.restart(async () => {
      first.open();
      await batch.until(() => membersOf(file).length === 0);
      const script = `echo "format 1 pid $$ $(cat /proc/sys/kernel/random/boot_id) $(cat /proc/$$/stat)" >"$0"
        trap : TERM; sh -c "$1"; echo "exit $?" >>"$0"`;
      leader = spawn("sh", ["-c", script, file, gate.shell], { detached: true, stdio: "ignore" }).pid as number;
      await gate.reached();
    });
    expect((await batch.describe(id)).status).toBe("RUNNING");
    if (end === "exit") gate.open(5);
    else if (end === "cancel") await cancel(batch, id);
    else process.kill(leader, "SIGKILL");
    const reason = { exit: /^Essential/, cancel: /^cancelled/, loss: /^Host EC2/ }[end];
    expect((await batch.ended(id)).statusReason).toMatch(reason as RegExp);
    expect(gate.pids().map(isAlive)).toEqual([false]);
  });
});

describe.runIf(existsSync("/proc/sys/kernel/ns_last_pid"))("looking for new processes", () => {
  const pids = (from, to) => newcomers(from, to, 0).map(({ pid }) => pid);

  it("tries only the ids that were given out meanwhile, and takes no thread for a process", () => {
    const at = (lastPid) => ({ lastPid, forks: 1 });
    expect(pids(at(process.pid - 1), at(process.pid))).toEqual([process.pid]);
    const threads = readdirSync("/proc/self/task")
      .map(Number)
      .filter((id) => id !== process.pid);
    expect(threads.flatMap((id) => pids(at(id - 1), at(id)))).toEqual([]);
  });

  it("reads them all when the ids may have gone round", () => {
    const now = cursorNow() as any;
    expect(pids({ ...now, lastPid: now.lastPid + 1 }, now)).toContain(process.pid);
    expect(pids({ ...now, forks: now.forks - 5_000_000 }, now)).toContain(process.pid);
  });
});
