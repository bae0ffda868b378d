import { expect } from "vitest";
import { DAY } from "../../shared/contract/units.ts";
import { advance } from "../../shared/engine/runs/commit.ts";
import { formatTime } from "../../shared/rules/schedules/zones.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { report } from "../support/reports.ts";
import { holding } from "../support/runs.ts";
import { type Rehearsal, UNLUCKY_GROUP } from "./rehearsal.ts";
import { deliver, deliveriesOf } from "./rules.ts";

/** A team's day in brief, which reaches every SDK call that Slotwise has. */
export async function playScenarios(rehearsal: Rehearsal) {
  const { aws, harness, declare } = rehearsal;
  const [{ Declarations }] = aws.all("Custom::SlotwiseDeclarations");
  await declare({ RequestType: "Create", ResourceProperties: { Declarations } });
  const scenarios = [
    failedGpuRun,
    multiNodeRun,
    runWithOwnRoles,
    stoppedRuns,
    lostReply,
    silentRun,
    heldSweep,
    prunedTrial,
    editedSchedules,
    firings,
    missingUpload,
  ];
  await Promise.all(scenarios.map((scenario) => scenario(rehearsal)));
  await harness.local.idle();
  await executionByHand(rehearsal);
  await harness.call("getHealth");
  await harness.local.idle();
}

/** No job starts, since its bootstrap would look for the real bucket. */
async function missingUpload({ harness: h }: Rehearsal) {
  const sha256 = "0".repeat(64);
  await h.call("startUpload", { body: { sha256, bytes: 1024 } });
  await expect(h.submit({ command: ["true"], upload: sha256, hold: true })).rejects.toThrow(/is not stored/);
}

async function failedGpuRun({ aws, harness: h, calls }: Rehearsal) {
  const logDirs = [`s3://${aws.settings.bucket}/logs/first`, "s3://team-models/logs"];
  for (const logDir of logDirs) {
    const id = await h.submit({
      name: "größer – a name that SNS cannot take",
      command: ["sh", "-c", "echo diverged; exit 3", "", "Ref::lr"],
      env: { BATCH_SIZE: "32" },
      secrets: { WANDB_API_KEY: "secretsmanager:wandb", HF_TOKEN: "ssm:/ml/hub" },
      image: "pytorch/pytorch:latest",
      gpus: 1,
      spot: true,
      notify: "error",
      logDir,
    });
    expect(await h.ended(id)).toMatchObject({ status: "failed", exitCode: 3 });
    expect(JSON.stringify(await h.client.runs.why(id))).toContain("diverged");
    expect((await h.call("getLogs", { params: { id } })).text).toBe("diverged\n");
    await h.until(() => calls.some(({ input }) => input.Subject?.includes(` ${id} `)));
  }
}

async function multiNodeRun({ harness: h }: Rehearsal) {
  const id = await h.submit({ command: ["true"], nodes: 2, gpus: 4, secrets: { HF_TOKEN: "ssm:/ml/hub" } });
  expect((await h.ended(id)).status).toBe("succeeded");
}

async function runWithOwnRoles({ harness: h }: Rehearsal) {
  const id = await h.submit({ command: ["true"], group: "medical", secrets: { TOKEN: "ssm:/medical/token" } });
  expect((await h.ended(id)).status).toBe("succeeded");
  expect(await h.client.outputs.list(id)).toEqual([]);
}

async function stoppedRuns({ harness: h, calls }: Rehearsal) {
  const { command } = h.gate();
  const [cancelled, aborted, late] = await Promise.all(
    [{}, {}, { timeout: 0.1 }].map((more) => h.submit({ command, ...more })),
  );
  await Promise.all([cancelled, aborted].map((id) => h.untilStatus(id, "running")));
  await h.client.runs.cancel(cancelled);
  const start = calls.find(({ input }) => input.input === JSON.stringify({ drive: aborted }));
  await h.local.executions.stopExecution(start.input.name);
  const ended = await Promise.all([cancelled, aborted, late].map(h.ended));
  expect(ended.map((run) => run.status)).toEqual(["cancelled", "cancelled", "timed-out"]);
}

/** AWS allows no stall timeout that a test could wait for, so it is shortened in the table. */
async function silentRun({ harness: h }: Rehearsal) {
  const { id } = await holding(h, { stallTimeout: "1h" });
  await advance(foreground(h.services), id, (run) => (run.given.stallTimeout = 1));
  expect((await h.ended(id)).status).toBe("timed-out");
}

async function lostReply({ aws, harness: h }: Rehearsal) {
  await h.client.groups.set(UNLUCKY_GROUP);
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, group: UNLUCKY_GROUP });
  await gate.reached();
  await h.client.runs.why(id);
  const rule = aws.all("Events::Rule").find((each) => each.ScheduleExpression === "rate(1 minute)");
  const tick = deliver(aws, rule, rule.Targets[0]);
  const tickUntil = (status) =>
    h.until(async () => {
      await h.handlers[tick.lambda](tick.input);
      return (await h.run(id)).status === status;
    });
  await tickUntil("running");
  gate.open();
  await tickUntil("succeeded");
}

async function prunedTrial({ harness: h }: Rehearsal) {
  const shell = `${report({ step: 1, loss: "NaN" })}; sleep 600`;
  const id = await h.submit({ shell, count: 1, goal: "min:loss", prune: true });
  expect(await h.ended(id)).toMatchObject({ pruned: 1 });
}

async function heldSweep({ harness: h }: Rehearsal) {
  const id = await h.submit({ command: ["true"], count: 70, hold: true });
  await h.client.runs.cancel(id);
  await h.ended(id);
  await h.client.runs.clean({ ids: [id] });
}

async function editedSchedules({ harness: { client } }: Rehearsal) {
  const [start, end] = [1, 400].map((days) => formatTime(Date.now() + days * DAY));
  // The first takes two timers, because EventBridge's cron cannot name both kinds of day.
  for (const timing of [{ cron: "0 3 1 * mon", start, end }, { every: "90m" }, { at: end }]) {
    await client.schedules.set("edited", { task: "train", ...timing });
  }
  await client.schedules.remove("edited");
}

async function firings({ aws, harness: h, calls }: Rehearsal) {
  const { Target } = calls.find(({ operation }) => operation === "scheduler.createSchedule").input;
  const scheduledTime = formatTime(Date.now());
  const timed: any = await h.handlers.resolver(
    JSON.parse(Target.Input.replace("<aws.scheduler.scheduled-time>", scheduledTime)),
  );
  const upload = { id: "e-1", source: "aws.s3", "detail-type": "Object Created", detail: { object: { key: "a" } } };
  const [{ lambda, input }] = deliveriesOf(aws, upload);
  const triggered = await h.handlers[lambda](input);
  const asked = await h.client.schedules.fire("nightly", { at: formatTime(Date.now() - DAY / 2) });
  for (const { runId } of [timed, triggered, asked]) expect((await h.ended(runId)).status).toBe("succeeded");

  await h.client.tasks.add("broken", { command: ["false"] });
  await h.client.schedules.set("fragile", { every: "1d", task: "broken", pauseAfterFailures: 1, now: true });
  await h.until(() =>
    calls.some((call) => call.operation === "scheduler.deleteSchedule" && /^fragile.*0$/.test(call.input.Name)),
  );
}

/** Played alone: a reconciler's pass may find any new firing, and would give this one to the resolver Lambda. */
async function executionByHand({ harness: h }: Rehearsal) {
  const byHand = { name: "by-hand", input: JSON.stringify({ schedule: "nightly" }) };
  const { executionArn } = await h.local.executions.startExecution(byHand as any);
  await h.until(async () => (await h.local.executions.describeExecution({ executionArn })).status === "SUCCEEDED");
}
