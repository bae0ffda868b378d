import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { type Harness, useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, slotsFree, statusesOf } from "../../../support/runs.ts";
import { RARELY } from "../../../support/schedules.ts";

const command = ["true"];

async function attemptsOf(h: Harness, id: string) {
  return Object.fromEntries(
    (await h.client.runs.list({ id })).map((run: any) => [run.id.slice(id.length + 1), run.attempts.length]),
  );
}

it("stops a failing party's peers, blocks what follows, resumes on rerun, and reruns grandchildren by force", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 3 });
  const [peer, guest] = [h.gate(), h.gate()];
  const id = await h.submit({
    steps: {
      top: { command },
      left: { after: ["top"], command },
      right: { after: ["top"], parties: { guest: { command: guest.command }, host: { command: peer.command } } },
      bottom: { after: ["left", "right"], command },
      report: { after: ["bottom"], command },
    },
  });
  await Promise.all([peer.reached(), h.ended(`${id}.left`)]);
  guest.open(3);
  expect((await h.ended(id)).status).toBe("failed");
  expect(await statusesOf(h, id)).toEqual({
    top: "succeeded",
    left: "succeeded",
    right: "failed",
    bottom: "upstream-failed",
    report: "upstream-failed",
  });
  const right = await h.run(`${id}.right`);
  expect(right.reason).toBe("party guest: exit code 3");
  expect(right.attempts[0]?.jobs.map(({ status }) => status)).toEqual(["failed", "cancelled"]);
  await slotsFree(h);

  for (const gate of [peer, guest, peer, guest]) gate.open(0);
  await h.client.runs.rerun(id);
  expect((await h.ended(id)).status).toBe("succeeded");
  expect(await attemptsOf(h, id)).toEqual({ top: 1, left: 1, right: 2, bottom: 1, report: 1 });

  expect((await h.client.runs.rerun(`${id}.top`)).changed).toBe(0);
  await h.client.runs.rerun(`${id}.top`, { force: true });
  expect((await h.ended(id)).status).toBe("succeeded");
  expect(await attemptsOf(h, id)).toEqual({ top: 2, left: 2, right: 3, bottom: 2, report: 2 });
});

it.each([
  [true, "cancelled"],
  [false, "succeeded"],
])(
  "with failFast %s, leaves a step that has not started %s, and lets a running one finish",
  async (failFast, status) => {
    const h = await useLocal();
    await setGroup(h, "default", { parallel: 2 });
    const [bad, slow] = [h.gate(), h.gate()];
    const steps = {
      bad: { command: bad.command },
      slow: { command: slow.command },
      other: { command, count: 2 },
      next: { command, after: ["other"] },
    };
    const id = await h.submit({ failFast, steps });
    bad.open(1);
    expect((await h.ended(`${id}.other`)).status).toBe(status);
    slow.open(0);
    expect((await h.ended(id)).status).toBe("failed");
    expect((await h.run(`${id}.slow`)).status).toBe("succeeded");

    bad.open(0);
    await h.client.runs.rerun(`${id}.bad`);
    expect((await h.ended(id)).status).toBe("succeeded");
    expect(await attemptsOf(h, id)).toEqual({ bad: 2, slow: 1, "other.0": 1, "other.1": 1, next: 1 });
  },
);

it("goes on after a skipped step and a sweep, and tells a step where its parents' output is", async () => {
  const h = await useLocal();
  const id = await h.submit({
    env: { SHARED: "from the pipeline" },
    steps: {
      fetch: { shell: 'echo data >"$SLOTWISE_OUTPUT/file"; exit 9', skipExitCode: 9 },
      train: { after: ["fetch"], count: 2, shell: 'echo "model $SLOTWISE_INDEX" >"$SLOTWISE_OUTPUT/file"' },
      report: {
        after: ["train"],
        shell: 'echo $SHARED; cat "$SLOTWISE_PIPELINE_OUTPUT"/fetch/file "$SLOTWISE_PIPELINE_OUTPUT"/train/*/file',
      },
    },
  });
  expect(await h.ended(id)).toMatchObject({ status: "succeeded", counts: { skipped: 1, succeeded: 2 } });
  expect(await logsOf(h, `${id}.report`)).toBe("from the pipeline\ndata\nmodel 0\nmodel 1\n");
});

it("cancels everything, and runs it all again on rerun", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({
    steps: { a: { command: gate.command }, b: { after: ["a"], command, count: 2 }, c: { after: ["b"], command } },
  });
  await gate.reached();
  await h.client.runs.cancel(id);
  expect((await h.ended(id)).status).toBe("cancelled");
  expect(await statusesOf(h, id)).toEqual({ a: "cancelled", "b.0": "cancelled", "b.1": "cancelled", c: "cancelled" });
  gate.open(0);
  await h.client.runs.rerun(id);
  expect((await h.ended(id)).status).toBe("succeeded");
});

it("stops a live step that a forced rerun invalidates, and starts it again only after its parent", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const gate = h.gate();
  const file = join(h.scratch, "input");
  writeFileSync(file, "old");
  const id = await h.submit({
    steps: {
      prepare: { shell: `cp ${file} "$SLOTWISE_OUTPUT"` },
      train: { after: ["prepare"], shell: `cat "$SLOTWISE_PIPELINE_OUTPUT/prepare/input"; ${gate.shell}` },
    },
  });
  await gate.reached();
  writeFileSync(file, "new");
  await h.client.runs.rerun(`${id}.prepare`, { force: true });
  await gate.reached(2);
  gate.open(0);
  expect((await h.ended(id)).status).toBe("succeeded");
  expect((await h.run(`${id}.train`)).attempts.map(({ status }) => status)).toEqual(["cancelled", "succeeded"]);
  expect([await logsOf(h, `${id}.train`, { attempt: 1 }), await logsOf(h, `${id}.train`)]).toEqual(["old\n", "new\n"]);
});

it("runs a pipeline that was saved as a task from a schedule", async () => {
  const h = await useLocal();
  await h.client.apply({
    tasks: {
      nightly: {
        steps: { a: { command }, b: { after: ["a"], command: ["echo", "{{param.day}}"] } },
        params: { day: "any" },
      },
    },
    schedules: { night: { ...RARELY, task: "nightly", params: { day: "monday" } } },
  } as any);
  const { runId } = await h.client.schedules.fire("night");
  expect(await h.ended(runId ?? "")).toMatchObject({ kind: "pipeline", status: "succeeded", schedule: "night" });
  expect(await logsOf(h, `${runId}.b`)).toBe("monday\n");
});

it("counts a step below a sweep among those that a rerun revived", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const steps = { a: { command: gate.command }, b: { after: ["a"], command, count: 2 }, c: { after: ["b"], command } };
  const id = await h.submit({ steps });
  gate.open(1);
  await h.ended(id);
  expect(await h.client.runs.rerun(id)).toMatchObject({ changed: 4, notes: [] });
});

it("tells a step that was still stopping for a rerun how its parent ended meanwhile", async () => {
  const h = await useLocal();
  await h.client.groups.set("default", { parallel: 2 });
  const [running, stopping] = [h.gate(), h.gate()];
  const child = {
    after: ["a"],
    grace: "1m",
    env: { STOP: stopping.shell },
    shell: `trap 'eval "$STOP"' TERM; (${running.shell})`,
  };
  const id = await h.submit({ failFast: false, steps: { a: { shell: "[ $SLOTWISE_ATTEMPT = 1 ]" }, b: child } });
  await running.reached();
  await h.client.runs.rerun(`${id}.a`, { force: true });
  await Promise.all([stopping.reached(), h.untilStatus(`${id}.a`, "failed")]);
  await h.local.idle();
  stopping.open();
  expect((await h.ended(`${id}.b`)).status).toBe("upstream-failed");
});
