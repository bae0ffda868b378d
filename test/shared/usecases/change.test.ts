import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { intercepting } from "../../support/faults.ts";
import { useLocal } from "../../support/local.ts";
import { logsOf, setGroup, slotsFree, statusesOf } from "../../support/runs.ts";

it("holds, edits and releases a run, and refuses to edit it once it has started", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { paused: true });
  await setGroup(h, "other", { retries: 4 });
  const gate = h.gate();
  const id = await h.submit({ command: ["false"], timeout: 5 });
  await h.client.runs.hold(id);
  await h.client.runs.edit(id, { set: { shell: gate.shell, group: "other", name: "renamed" }, unset: ["timeout"] });
  expect(await h.run(id)).toMatchObject({
    status: "held",
    name: "renamed",
    group: "other",
    spec: { retries: 4, timeout: 604800 },
  });
  await h.client.runs.release(id);
  await gate.reached();
  await expect(h.client.runs.edit(id, { set: { priority: 1 } })).rejects.toThrow("did not reach it");
  await expect(h.client.runs.hold(id)).rejects.toThrow("only a run that waits can be held");
});

it("refuses every edit that would take a run over Batch's size limit, and changes nothing", async () => {
  const h = await useLocal();
  const id = await h.submit({ command: ["true"], hold: true, sweep: { text: ["short", "x".repeat(4000)] } });
  const set = { MORE: "y".repeat(4000) };
  for (const edit of [
    () => h.client.runs.edit(id, { set: { env: set } }),
    () => h.call("editEnvironment", { body: { run: id, set } }),
    () => h.call("editEnvironment", { body: { group: "default", set } }),
    () => h.call("editEnvironment", { body: { all: true, set } }),
    () => setGroup(h, "default", { slotEnv: { 0: set } }),
  ]) {
    await expect(edit()).rejects.toThrow(/run 1\.1: .* over Batch's size limit/);
  }
  const { variables } = await h.call("getEnvironment", { query: { run: `${id}.0` } });
  expect(variables.map(({ name }) => name)).not.toContain("MORE");
});

it("reruns only what failed, under the same ids, with the fix and with new retries", async () => {
  const h = await useLocal();
  const id = await h.submit({
    shell: '[ "$SLOTWISE_INDEX" != 1 ] || [ "$FIXED" ]',
    count: 3,
    retries: 1,
    retryDelay: 0,
  });
  expect(await h.ended(id)).toMatchObject({ status: "failed", counts: { succeeded: 2, failed: 1 } });
  expect((await h.client.runs.why(id)).why).toContain(`run ${id}.1 failed: exit code 1`);
  expect(await h.client.runs.rerun(id)).toMatchObject({ changed: 1, unchanged: 2 });
  expect((await h.ended(id)).status).toBe("failed");
  await h.call("editEnvironment", { body: { run: id, set: { FIXED: "1" } } });
  await h.client.runs.rerun(id);
  expect((await h.ended(id)).status).toBe("succeeded");
  expect((await h.client.runs.list({ id })).map((run: any) => run.attempts.length)).toEqual([1, 5, 1]);
});

it("starts a run after its parents, fails it with them, and revives it with them", async () => {
  const h = await useLocal();
  const [gate, slow] = [h.gate(), h.gate()];
  await setGroup(h, "default", { parallel: 3 });
  const other = await h.submit({ command: slow.command });
  const sweep = await h.submit({ command: gate.command, count: 1 });
  const child = await h.submit({ command: ["true"], after: [other, sweep] });
  const grandchild = await h.submit({ command: ["true"], after: [child] });
  expect((await h.client.runs.why(child)).why).toContain(`waits for ${other}`);
  gate.open(1);
  expect((await h.ended(grandchild)).status).toBe("upstream-failed");
  await h.client.runs.rerun(`${sweep}.0`);
  expect((await h.run(grandchild)).status).toBe("waiting");
  gate.open(0);
  slow.open(0);
  expect((await h.ended(grandchild)).status).toBe("succeeded");
});

it("starts a child whose parent was removed only when a rerun names it", async () => {
  const h = await useLocal();
  const parent = await h.submit({ command: ["false"] });
  await h.ended(parent);
  const child = await h.submit({ command: ["true"], after: [parent] });
  await h.until(async () => (await h.client.runs.clean({ ids: [parent] })).changed === 1);
  const change = await h.client.runs.rerun({ status: ["upstream-failed"] });
  expect(change.notes[0]?.reason).toContain(`${parent}, which it comes after, no longer exists`);
  expect(await h.run(child)).toMatchObject({ status: "upstream-failed", attempts: [] });
  expect((await h.client.runs.why(child)).why).toContain(`has been cleaned; \`slotwise rerun ${child}\` starts it`);
  await h.client.runs.rerun(child);
  expect(await h.ended(child)).toMatchObject({ status: "succeeded", after: [] });
});

it.each([true, false])(
  "names the step that failed to a rerun of one far below it, with failFast %s",
  async (failFast) => {
    const h = await useLocal();
    const steps = {
      a: { command: ["false"] },
      b: { command: ["true"], after: ["a"], count: 2 },
      c: { command: ["true"], after: ["b"] },
      d: { command: ["true"], after: ["c"] },
    };
    const id = await h.submit({ steps, failFast });
    await h.ended(id);
    expect((await h.client.runs.rerun(`${id}.d`)).notes).toEqual([
      { id: `${id}.d`, reason: `it is blocked by ${id}.a, which ended as failed; rerun that one` },
    ]);
    expect((await h.client.runs.why(`${id}.d`)).why).toContain(`\`slotwise rerun ${id}.a\` revives it`);
  },
);

it("names the step whose failure blocked another branch", async () => {
  const h = await useLocal();
  const steps = {
    a: { command: ["false"] },
    b: { command: ["true"], hold: true },
    c: { command: ["true"], after: ["b"] },
  };
  const id = await h.submit({ steps });
  await h.ended(id);
  expect((await h.client.runs.rerun(`${id}.c`)).notes[0]?.reason).toContain(`blocked by ${id}.a,`);
});

it("cleans ended submissions whole, keeps live ones and their parents, and never reuses an id", async () => {
  const h = await useLocal();
  const sweep = await h.submit({ command: ["true"], count: 3, maxConcurrent: 1 });
  const parent = await h.submit({ command: ["true"] });
  const held = await h.submit({ command: ["true"], after: [parent], hold: true });
  await Promise.all([sweep, parent].map(h.ended));
  await h.local.idle();
  expect((await h.client.runs.clean({ olderThan: "1h" })).changed).toBe(0);
  expect(await h.client.runs.clean()).toMatchObject({
    changed: 3,
    notes: [{ id: parent, reason: `run ${held} comes after it` }],
  });
  await expect(h.run(`${sweep}.1`)).rejects.toThrow("there is no run");
  expect(await h.submit({ command: ["true"] })).toBe("4");
});

it("removes runs that have outlived the retention", async () => {
  let skew = 0;
  const h = await useLocal({
    retentionSeconds: 86_400,
    clock: { now: () => Date.now() + skew, sleep },
  });
  await h.ended(await h.submit({ command: ["true"] }));
  const held = await h.submit({ command: ["true"], hold: true });
  await h.local.idle();
  skew = 2 * 86_400_000;
  await h.local.reconcile();
  expect((await h.client.runs.list()).map(({ id }) => id)).toEqual([held]);
});

it("cancels a group's runs without starting those that wait", async () => {
  const h = await useLocal();
  const gate = h.gate();
  await h.submit({ command: gate.command });
  const sweep = await h.submit({ command: gate.command, count: 2 });
  await h.submit({ command: gate.command });
  await gate.reached();
  expect((await h.client.runs.cancel({ group: "default" })).changed).toBe(4);
  await slotsFree(h);
  expect(await statusesOf(h, sweep)).toEqual({ 0: "cancelled", 1: "cancelled" });
  expect(gate.pids()).toHaveLength(1);
});

it("sends one summary for a sweep, and nothing about a success when only errors are wanted", async () => {
  const messages: any[] = [];
  const record = async ({ Message }: any) => ({
    MessageId: `${messages.push(JSON.parse(JSON.parse(Message).default))}`,
  });
  const h = await useLocal({ wrap: intercepting({ "sns.publish": record }) });
  await h.ended(await h.submit({ command: ["true"], notify: "error" }));
  await h.ended(await h.submit({ shell: "exit $((SLOTWISE_INDEX % 2))", count: 4, notify: "error" }));
  await h.local.idle();
  await h.local.reconcile();
  expect(messages).toMatchObject([{ kind: "sweep", id: "2", status: "failed", counts: { succeeded: 2, failed: 2 } }]);
});

it("saves output, errors and history in the log folder, and keeps SLOTWISE_OUTPUT across attempts", async () => {
  const h = await useLocal();
  const logDir = join(h.scratch, "logs");
  const shell =
    'echo oops >&2; cat "$SLOTWISE_OUTPUT/checkpoint" 2>/dev/null || { echo saved >"$SLOTWISE_OUTPUT/checkpoint"; exit 4; }';
  const id = await h.submit({ shell, logDir, retries: 1, retryDelay: 0 });
  await h.ended(id);
  await h.local.idle();
  const read = (ending: string) => readFileSync(join(logDir, `${id}.${ending}`), "utf8");
  expect([read("out"), read("err")]).toEqual(["saved\n", "oops\noops\n"]);
  expect(read("log")).toMatch(/attempt 1 failed: exit code 4\n.*attempt 2 succeeded\n/s);
  expect(await logsOf(h, id)).toContain("saved");
});

it("lists ended submissions by their latest end, each once", async () => {
  const h = await useLocal();
  const first = await h.submit({ command: ["false"] });
  await h.ended(await h.submit({ command: ["true"], count: 2 }));
  await h.submit({ command: ["true"], hold: true });
  await h.client.runs.rerun(first);
  await h.ended(first);
  const ids: string[] = [];
  for await (const run of h.client.runs.iterate({ order: "ended", limit: 1 })) ids.push(run.id);
  expect(ids).toEqual(["1", "2.0", "2.1"]);
});

it("reruns once for a key, and refuses the key for another change", async () => {
  const h = await useLocal();
  const id = await h.submit({ shell: "printf '\\033[31mout of luck\\033[0m\\n'; exit 1" });
  for (const _repeat of [1, 2]) {
    await h.ended(id);
    expect(await h.call("rerunRun", { params: { id }, key: "k" })).toMatchObject({ id: "c-1", changed: 1 });
  }
  expect((await h.ended(id)).attempts).toHaveLength(2);
  await expect(h.call("cancelRun", { params: { id }, key: "k" })).rejects.toThrow("already used for another change");
  expect((await h.client.runs.why(id)).why).toContain('after printing "out of luck"');
});

it("answers a repeated clean as it did the first, although the run is gone", async () => {
  const h = await useLocal();
  const id = await h.submit({ command: ["true"] });
  await h.ended(id);
  await h.local.idle();
  const clean = () => h.call("changeRuns", { body: { action: "clean", ids: [id] }, key: "k" });
  expect([await clean(), await clean()]).toMatchObject([
    { id: "c-1", changed: 1 },
    { id: "c-1", changed: 1 },
  ]);
});

it("leaves a change to its request when the reconciler passes meanwhile", async () => {
  const seen: string[] = [];
  const h = await useLocal({
    wrap: intercepting({
      async "dynamo.putItem"(input, call) {
        const reply = await call(input);
        if (input.Item.pk.S !== "changes" || seen.length > 0) return reply;
        seen.push((await h.run("1")).status);
        await h.handlers.reconciler({});
        seen.push((await h.run("1")).status);
        return reply;
      },
    }),
  });
  await h.client.runs.cancel(await h.submit({ command: ["true"], hold: true }));
  expect([...seen, (await h.run("1")).status]).toEqual(["held", "held", "cancelled"]);
});
