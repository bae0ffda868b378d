import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { useRunner } from "./use-runner.ts";

function isAlive(pid) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid).trim()], { encoding: "utf8" }).includes("Z");
  } catch {
    return false;
  }
}

describe("a job", () => {
  it("reports its exit code and parameters in events and records alike", async () => {
    const batch = await useRunner();
    const id = await batch.submit("echo out; echo err >&2; printf last; exit 7", { parameters: { slotwiseRun: "4" } });
    const end = await batch.ended(id);
    expect(batch.events.map((job) => job.status)).toEqual(["RUNNING", "FAILED"]);
    expect(end).toMatchObject({
      parameters: { slotwiseRun: "4" },
      container: { exitCode: 7, logStreamName: `${id}/0` },
    });
    expect(end.stoppedAt).toBeGreaterThanOrEqual(end.startedAt);
    expect(await batch.describe(id)).toEqual(end);
    expect(await batch.output(id)).toEqual(["out", "err", "last"]);
    expect(batch.runner.liveJobs()).toEqual([]);
  });

  it("gets its arguments and variables exactly, and little of the scheduler's", async () => {
    vi.stubEnv("SERVE_ONLY", "private");
    onTestFinished(() => void vi.unstubAllEnvs());
    const batch = await useRunner();
    const odd = `$(id) 'a' "b" * \\ é`;
    const script = 'printf "%s\\n" "$1" "$A" "$HOME" "[$SERVE_ONLY]"; env | grep -c slotwise_';
    const id = await batch.submit(["sh", "-c", script, "sh", odd], { env: { A: odd, HOME: "/own" } });
    await batch.ended(id);
    expect(await batch.output(id)).toEqual([odd, odd, "/own", "[]", "0"]);
  });

  it("says so when its command does not exist", async () => {
    const batch = await useRunner();
    const id = await batch.submit(["no-such-program"]);
    expect((await batch.ended(id)).container.exitCode).toBe(127);
    expect(String(await batch.output(id))).toMatch(/no-such-program.*not found/);
  });

  it("gets secrets that are written nowhere, and fails clearly without them", async () => {
    const batch = await useRunner();
    const file = join(batch.home, "token");
    writeFileSync(file, Buffer.from("\ufeffhunter2\r\n", "utf16le"));
    const register = (jobDefinitionName, path) =>
      batch.runner.registerJobDefinition({
        jobDefinitionName,
        type: "container",
        containerProperties: { secrets: [{ name: "TOKEN", valueFrom: `file:${path}` }] },
      });
    await register("secret", file);
    await register("missing", `${file}-gone`);
    const id = await batch.submit('echo "$TOKEN" | tr a-z A-Z', { jobDefinition: "secret" });
    await batch.ended(id);
    expect(await batch.output(id)).toEqual(["HUNTER2"]);
    const files = readdirSync(join(batch.home, "jobs"), { recursive: true, withFileTypes: true }).filter((f) =>
      f.isFile(),
    );
    expect(files.map((f) => readFileSync(join(f.parentPath, f.name), "utf8")).join()).not.toContain("hunter2");
    const failed = await batch.ended(await batch.submit("true", { jobDefinition: "missing" }));
    expect(failed.container.reason).toMatch(/^ResourceInitializationError: .*TOKEN.*token-gone/);
  });

  it("has its output folder made and its streams copied, even when it leaves a process behind", async () => {
    const batch = await useRunner();
    const env = { SLOTWISE_OUTPUT: join(batch.home, "o/1"), SLOTWISE_LOG_PREFIX: join(batch.home, "my logs/1") };
    const shell = `test -d "$SLOTWISE_OUTPUT" && echo out; echo err >&2; trap '' TERM; sleep 60 & exit 3`;
    for (const _ of [1, 2]) {
      const id = await batch.submit(shell, { env });
      expect((await batch.ended(id)).container.exitCode).toBe(3);
      expect((await batch.output(id))?.sort()).toEqual(["err", "out"]);
    }
    expect([batch.read("my logs/1.out"), batch.read("my logs/1.err")]).toEqual(["out\nout\n", "err\nerr\n"]);
  });

  it("ends only after what it left behind has been stopped", async () => {
    const batch = await useRunner();
    const id = await batch.submit("sleep 60 & echo $!; trap '' TERM; sleep 60 & echo $!");
    expect((await batch.ended(id)).status).toBe("SUCCEEDED");
    expect((await batch.output(id))?.map(isAlive)).toEqual([false, false]);
  });

  it("is out of memory only if the kernel killed something while it ran", async () => {
    let kills = 5;
    const batch = await useRunner("none", { countOomKills: () => kills });
    expect((await batch.ended(await batch.submit("kill -9 $$"))).container).toMatchObject({
      exitCode: 137,
      reason: undefined,
    });
    const id = await batch.submit("kill -9 $$");
    kills++;
    expect((await batch.ended(id)).container.reason).toMatch(/^OutOfMemoryError/);
  });

  it("is a lost host when its wrapper dies, and its processes do not stay", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const id = await batch.submit(gate.shell);
    const [pid] = await gate.reached();
    process.kill(-batch.leaderOf(id).pid, "SIGKILL");
    expect((await batch.ended(id)).container.exitCode).toBeUndefined();
    expect((await batch.describe(id)).statusReason).toMatch(/^Host EC2/);
    expect(isAlive(pid)).toBe(false);
  });
});

describe("stopping", () => {
  it.each([false, true])(
    "sends one SIGTERM and lets the job finish its checkpoint (copying logs: %s)",
    async (copies) => {
      const batch = await useRunner("none", { graceSeconds: 20 });
      const [gate, saving] = [batch.gate(), batch.gate()];
      const env = copies ? { SLOTWISE_LOG_PREFIX: join(batch.home, "copy") } : {};
      const onTerm = 'echo term; sh -c "$SAVE"; echo saved; exit 0';
      const shell = `sh -c "$INNER" & wait`;
      const inner = `trap '${onTerm}' TERM; sh -c "$GATE" 2>/dev/null & wait`;
      const id = await batch.submit(shell, { env: { ...env, INNER: inner, GATE: gate.shell, SAVE: saving.shell } });
      await gate.reached();
      await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
      await saving.reached();
      await batch.runner.terminateJob({ jobId: id, reason: "again" });
      expect((await batch.describe(id)).status).toBe("RUNNING");
      saving.open();
      expect(await batch.ended(id)).toMatchObject({ status: "FAILED", statusReason: "cancelled", isTerminated: true });
      expect(await batch.output(id)).toEqual(["term", "saved"]);
    },
  );

  it("kills a job that ignores SIGTERM, also across a restart", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const id = await batch.submit(`trap '' TERM; ${gate.shell}`);
    const [pid] = await gate.reached();
    await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
    await batch.restart();
    expect(await batch.ended(id)).toMatchObject({ statusReason: "cancelled", container: { exitCode: 137 } });
    expect(isAlive(pid)).toBe(false);
  });

  it("reaches a child that made a session of its own", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const script = `child_process.spawn("sh", ["-c", process.env.GATE], { detached: true })`;
    const id = await batch.submit([process.execPath, "-e", script], { env: { GATE: gate.shell } });
    const [pid] = await gate.reached();
    await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
    await batch.ended(id);
    expect(isAlive(pid)).toBe(false);
  });

  it("leaves nothing running when it races the start", async () => {
    const batch = await useRunner();
    for (let round = 0; round < 8; round++) {
      const id = await batch.submit(["sleep", "60"]);
      await batch.runner.terminateJob({ jobId: id, reason: "cancelled" });
    }
    await batch.until(() => batch.runner.liveJobs().length === 0);
    await batch.until(() => batch.events.filter((job) => job.statusReason === "cancelled").length === 8);
    expect(batch.runner.hosts()).toEqual([]);
  });

  it("enforces the timeout from the job's start, also across a restart", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 61_000 });
    onTestFinished(() => void vi.useRealTimers());
    const id = await batch.submit(gate.shell, { timeout: { attemptDurationSeconds: 60 } });
    await gate.reached();
    await batch.restart(() => vi.useRealTimers());
    expect((await batch.ended(id)).statusReason).toBe("Job attempt duration exceeded timeout");
  });
});

describe("a restart", () => {
  it("reports the real exit codes of jobs that ended before and after it", async () => {
    const batch = await useRunner();
    const [early, late] = [batch.gate(), batch.gate()];
    const ids = [await batch.submit(early.shell), await batch.submit(late.shell)];
    await Promise.all([early.reached(), late.reached()]);
    const { pid } = batch.leaderOf(ids[0]);
    await batch.restart(() => {
      early.open(5);
      return batch.until(() => !isAlive(pid));
    });
    expect((await batch.ended(ids[0])).container.exitCode).toBe(5);
    expect((await batch.describe(ids[1])).status).toBe("RUNNING");
    late.open(6);
    expect((await batch.ended(ids[1])).container.exitCode).toBe(6);
  });

  it("runs a job once, however many wrappers race for it", async () => {
    const batch = await useRunner();
    for (let round = 0; round < 10; round++) {
      const id = await batch.submit("echo ran; exit 4");
      await batch.restart();
      expect((await batch.ended(id)).container.exitCode).toBe(4);
      expect(await batch.output(id)).toEqual(["ran"]);
    }
  });

  it("does not take a stranger with the wrapper's process id for the job", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const id = await batch.submit(gate.shell);
    const [pid] = await gate.reached();
    const claim = join(batch.home, "jobs/live", id, "0.claim");
    await batch.restart(() =>
      writeFileSync(claim, readFileSync(claim, "utf8").replace(/(pid \d+ )/, "$1before-a-reboot")),
    );
    expect((await batch.ended(id)).statusReason).toMatch(/^Host EC2/);
    expect(isAlive(pid)).toBe(true);
  });

  it("survives half-written records", async () => {
    const batch = await useRunner();
    const gate = batch.gate();
    const id = await batch.submit(gate.shell);
    const neverAccepted = join(batch.home, "jobs/live", `${"a".repeat(24)}-0`);
    await batch.restart(() => {
      mkdirSync(neverAccepted);
      writeFileSync(join(batch.home, "jobs/live", id, "job.jsonl"), '\n{"progress":{"nod', { flag: "a" });
    });
    gate.open(2);
    await batch.ended(id);
    expect((await batch.describe(id)).container.exitCode).toBe(2);
    expect(existsSync(neverAccepted)).toBe(false);
  });
});

describe("the API", () => {
  it("finds twins by name, whatever their case and status, until they expire", async () => {
    const batch = await useRunner();
    const first = await batch.submit("true", { jobName: "Twin" });
    await batch.ended(first);
    const second = await batch.submit(batch.gate().shell, { jobName: "twin" });
    await batch.ended(await batch.submit("true", { jobName: "twin-sister" }));
    const named = async (name) => {
      const page = await batch.runner.listJobs({ jobQueue: "cpu", filters: [{ name: "JOB_NAME", values: [name] }] });
      return page.jobSummaryList?.map((job) => job.jobId).sort();
    };
    expect(await named("TWIN")).toEqual([first, second]);
    await batch.runner.expire(Date.now() - 60_000);
    expect(await named("twin*")).toHaveLength(3);
    await batch.runner.expire(Date.now() + 60_000);
    expect(await named("twin*")).toEqual([second]);
    expect(await batch.describe(first)).toBeUndefined();
  });

  it.each([
    [["echo", ""], {}, /empty/],
    [["echo", "Ref::x"], {}, /No parameter/],
    ["true", { jobName: "a.b" }, /valid pattern/],
    ["true", { queue: "other" }, /JobQueue/],
    ["true", { jobDefinition: "../plain" }, /JobDefinition/],
    ["true", { env: { AWS_BATCH_X: "1" } }, /AWS_BATCH/],
    ["true", { env: { A: "x".repeat(130_000) } }, /126 KiB/],
    ["true", { timeout: { attemptDurationSeconds: 59 } }, /at least 60/],
  ])("refuses what Batch refuses (%#)", async (command, request, message) => {
    const batch = await useRunner();
    await expect(batch.submit(command, request)).rejects.toMatchObject({
      name: "ClientException",
      message: expect.stringMatching(message),
    });
    expect(batch.runner.liveJobs()).toEqual([]);
  });

  it("accepts overrides that ECS refuses, and then fails the job", async () => {
    const batch = await useRunner();
    const id = await batch.submit("true", { env: { A: "x".repeat(107_000) } });
    expect((await batch.ended(id)).statusReason).toMatch(/at most 106496/);
  });
});
