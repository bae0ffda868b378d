import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { awsError, first, intercepting, stalling, withoutCards } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { logsOf, slotsFree } from "../../../support/runs.ts";

const noJobEvents = ({ source }: { source: string }) => source !== "aws.batch";

it("finds and adopts a job whose submit got no reply", async () => {
  const lose = first(1, (input, call) => call(input).then(() => Promise.reject(awsError("TimeoutError"))));
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": lose }), passEvent: noJobEvents });
  const gate = h.gate();
  const id = await h.submit({ command: gate.command });
  await gate.reached();
  await h.local.reconcile();
  expect((await h.run(id)).status).toBe("running");
  gate.open(0);
  await h.until(async () => (await h.local.reconcile().then(() => h.run(id))).status === "succeeded");
  expect(gate.pids()).toHaveLength(1);
});

it("submits again only when a lost submit can no longer turn up", async () => {
  const drop = first(1, () => Promise.reject(awsError("TimeoutError")));
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": drop }, { submitWindowSeconds: 1 }) });
  const run = await h.ended(await h.submit({ command: ["true"] }));
  expect(run.attempts).toMatchObject([{ status: "succeeded" }]);
  expect(Date.parse(run.startedAt ?? "") - Date.parse(run.createdAt)).toBeGreaterThanOrEqual(1000);
});

it("terminates a twin, and lets the first job decide", async () => {
  const twice = first(1, async (input, call) => [await call(input), await call(input)][0]);
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": twice }) });
  const gate = h.gate();
  const id = await h.submit({ command: gate.command });
  await h.untilStatus(id, "running");
  await h.until(async () => {
    const { jobSummaryList } = await h.services.batch.listJobs({
      jobQueue: "cpu",
      filters: [{ name: "JOB_NAME", values: ["sw-*"] }],
    });
    return (
      jobSummaryList
        ?.map(({ status }) => status)
        .sort()
        .join() === "FAILED,RUNNING"
    );
  });
  gate.open(0);
  expect((await h.ended(id)).status).toBe("succeeded");
});

it("stops a job whose cancel arrived during its launch", async () => {
  const stall = stalling();
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": stall.intercept }) });
  const id = await h.submit({ command: h.gate().command });
  await stall.reached;
  await h.client.runs.cancel(id);
  expect((await h.run(id)).status).toBe("stopping");
  stall.resume();
  expect((await h.ended(id)).status).toBe("cancelled");
  expect(h.local.runner.liveJobs()).toEqual([]);
  await slotsFree(h);
});

it("fails a run that Batch refuses, with Batch's reason and without retries", async () => {
  const refuse = () => Promise.reject(awsError("ClientException", "the queue is disabled"));
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": refuse }) });
  const run = await h.ended(await h.submit({ command: ["true"], retries: 3 }));
  expect(run).toMatchObject({ status: "failed", reason: "Batch refused it: the queue is disabled", attempts: [{}] });
  await slotsFree(h);
});

it("does not take a throttled or empty look for a failed job, until Batch has forgotten it for long", async () => {
  let skew = 0;
  let answer: (() => Promise<unknown>) | undefined;
  const h = await useLocal({
    clock: { now: () => Date.now() + skew, sleep },
    wrap: intercepting({ "batch.describeJobs": (input, call) => answer?.() ?? call(input) }),
  });
  const id = await h.submit({ command: h.gate().command, lostHostRetries: 0 });
  await h.untilStatus(id, "running");
  const passes: string[] = [];
  for (answer of [() => Promise.reject(awsError("TooManyRequestsException")), async () => ({ jobs: [] })]) {
    skew += 3_600_000;
    passes.push(
      await h.local.reconcile().then(
        () => "passed",
        () => "failed",
      ),
    );
    expect((await h.run(id)).status).toBe("running");
  }
  // A pass that cannot see Batch fails, so that its alarm can ring.
  expect(passes).toEqual(["failed", "passed"]);
  skew += 3_600_000;
  await h.local.reconcile();
  expect(await h.run(id)).toMatchObject({ status: "failed", reason: expect.stringContaining("no longer knows") });
});

it("lets a late or repeated event of an old attempt change nothing, and frees nobody else's slot", async () => {
  const events: any[] = [];
  const h = await useLocal({ passEvent: (event) => events.push(event) > 0 });
  const gate = h.gate();
  const id = await h.submit({
    shell: `[ "$SLOTWISE_ATTEMPT" = 1 ] && exit 3; ${gate.shell}`,
    retries: 1,
    retryDelay: 0,
  });
  await gate.reached();
  const before = await h.untilStatus(id, "running");
  for (const event of events.toReversed()) await h.handlers.jobEvents(event);
  expect(await h.run(id)).toEqual(before);
  expect((await h.client.groups.get("default")).holders).toMatchObject([{ id, slots: [0] }]);
});

it("reads on past an empty page of the log", async () => {
  const empty = first(1, async () => ({ events: [], nextForwardToken: "skip" }));
  const h = await useLocal({
    wrap: intercepting({
      "logs.getLogEvents": (input, call) =>
        empty({ ...input, nextToken: input.nextToken === "skip" ? undefined : input.nextToken }, call),
    }),
  });
  const id = await h.submit({ command: ["echo", "hello"] });
  await h.ended(id);
  const page = await h.call("getLogs", { params: { id } });
  expect(page).toMatchObject({ text: "", more: true, complete: false });
  expect((await h.call("getLogs", { params: { id }, query: { cursor: page.cursor } })).text).toBe("hello\n");
});

it("settles a run although its logs, log folder and notification all fail", async () => {
  const broken = () => Promise.reject(awsError("ServiceUnavailableException"));
  const h = await useLocal({ wrap: intercepting({ "logs.*": broken, "s3.*": broken, "sns.*": broken }) });
  const id = await h.submit({ command: ["false"], notify: "error", logDir: h.scratch });
  expect((await h.ended(id)).status).toBe("failed");
  expect((await h.client.runs.why(id)).why).toContain("exit code 1");
  await slotsFree(h);
  await expect(logsOf(h, id)).rejects.toThrow("ServiceUnavailable");
});

it("moves to On-Demand after the Spot attempts, and to more memory after an out-of-memory kill", async () => {
  const submits: any[] = [];
  const record = async (input: any) => ({ jobId: `job-${submits.push(input)}`, jobName: input.jobName });
  const classes = [
    {
      name: "l4",
      gpuMemory: 24576,
      hosts: [[1, 8, 65536]],
      disk: 1,
      hourlyPrice: 1,
      queue: "on-demand",
      spotQueue: "spot",
    },
  ];
  const h = await useLocal({ wrap: intercepting({ "batch.submitJob": record }, { classes } as any) });
  const id = await h.submit({ command: ["train"], gpus: 1, spotAttempts: 2, memory: "8GB", retryMemory: ["32GB"] });
  const reclaimed = { statusReason: "Host EC2 (instance i-0) terminated." };
  const killed = { container: { exitCode: 137, reason: "OutOfMemoryError: Container killed due to memory usage" } };
  for (const [index, end] of [reclaimed, reclaimed, killed, killed].entries()) {
    const { jobName, parameters } = await h.until(() => submits[index]);
    const detail = { jobId: `job-${index + 1}`, jobName, parameters, status: "FAILED", ...end };
    await h.handlers.jobEvents({ "detail-type": "Batch Job State Change", detail } as any);
  }
  expect(await h.ended(id)).toMatchObject({ status: "failed", reason: "it ran out of memory" });
  expect(submits.map((each) => [each.jobQueue, each.containerOverrides.resourceRequirements[1].value])).toEqual([
    ["spot", "8192"],
    ["spot", "8192"],
    ["on-demand", "8192"],
    ["on-demand", "32768"],
  ]);
});

it("waits a minute after a broken image pull, and spends no retry and no Spot attempt on it", async () => {
  const submits = [];
  const record = async (input) => ({ jobId: `job-${submits.push(input)}` });
  const classes = [
    {
      name: "l4",
      gpuMemory: 24_576,
      hosts: [[1, 4, 65_536]],
      disk: 1e6,
      hourlyPrice: 1,
      queue: "on-demand",
      spotQueue: "spot",
    },
  ];
  let ahead = 0;
  const clock = { now: () => Date.now() + ahead, sleep };
  const h = await useLocal({ clock, wrap: intercepting({ "batch.submitJob": record }, { classes } as any) });
  const id = await h.submit({ command: ["train"], gpus: 1, spotAttempts: 1, lostHostRetries: 1 });
  const breakPull = async (index) => {
    const { jobName, parameters } = await h.until(() => submits[index]);
    const container = { reason: "CannotPullContainerError: context canceled" };
    const detail = { jobId: `job-${index + 1}`, jobName, parameters, status: "FAILED", container };
    await h.handlers.jobEvents({ "detail-type": "Batch Job State Change", detail } as any);
  };
  await breakPull(0);
  expect((await h.client.runs.why(id)).why).toMatch(/tries again in .*its host could not start it/);
  ahead = 61_000;
  await h.local.reconcile();
  await breakPull(1);
  expect(await h.ended(id)).toMatchObject({ status: "failed", reason: expect.stringContaining("(after 1 restart)") });
  expect(submits.map(({ jobQueue }) => jobQueue)).toEqual(["spot", "spot"]);
});

it("is patient with a job that waits for capacity, and does not start its timeout", async () => {
  const h = await useLocal({ gpus: "0:24GB", wrap: withoutCards });
  await h.client.groups.set("default", { parallel: 2 });
  const gate = h.gate();
  await h.submit({ command: gate.command, gpus: 1 });
  await gate.reached();
  const id = await h.submit({ command: ["true"], gpus: 1, timeout: 3 });
  await h.ended(await h.submit({ command: ["true"], maxWait: 3.5 }));
  expect((await h.client.runs.why(id)).why).toMatch(
    /has slot 1 of group default, but its job has no capacity yet: .*GPU/,
  );
  gate.open();
  expect((await h.ended(id)).attempts).toMatchObject([{ status: "succeeded" }]);
});
