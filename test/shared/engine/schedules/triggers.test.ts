import { expect, it } from "vitest";
import { scheduleOperations } from "../../../../functions/api/schedule-operations.ts";
import { SYSTEM } from "../../../../shared/rules/people/principal.ts";
import { applyDeclarations } from "../../../../shared/usecases/apply/apply.ts";
import { saveSchedule } from "../../../../shared/usecases/schedule/define.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { useSchedules } from "../../../support/schedules.ts";

it("makes one firing of a custom event, and fills parameters from it as text", async () => {
  const { h, tasks, schedules, events, cli, untilFirings, runIds } = await useSchedules();
  await tasks.add("job", { command: ["printf", "%s", "{{param.key}}"] });
  await schedules.set("s", {
    on: "data.ready",
    task: "job",
    params: { key: "{{event.detail.file.key}}/{{event.detail.n}}" },
  });
  const key = "a b'; $(false) {{index}} {{event.id}} $&";
  await Promise.all(
    [1, 2, 3, 4].map(() => events.post({ type: "data.ready", id: "e1", detail: { file: { key }, n: 7 } })),
  );
  expect((await events.post({ type: "other" })).firings).toEqual([]);
  await events.post({ type: "data.ready", id: "e2" });
  const [{ runId }] = await untilFirings(1, "started");
  expect((await untilFirings(1, "failed"))[0].reason).toContain("params.key needs {{event.detail.file.key}}");
  await h.ended(runId);
  expect((await cli("logs", runId)).stdout).toBe(`${key}/7\n`);
  expect(await runIds()).toEqual([runId]);
  await expect(events.post({ type: "run.failed" })).rejects.toThrow("reserved");
});

it("fires for a task that is saved, or that gains the wanted tag, even across a crash", async () => {
  const { h, world, tasks, schedules } = await useSchedules();
  world.pick = () => null;
  await schedules.set("saved", { on: { event: "task.saved", project: "p" }, resolver: "pick" });
  await schedules.set("tagged", { on: { event: "task.tagged", tags: "prod", name: "a" }, resolver: "pick" });
  const a = await tasks.add("a", { command: ["true"], project: "p" });
  await tasks.add("b", { command: ["true"], project: "q", tags: "prod" });
  await h.local.idle();
  world.fails = (_, input) => input.Item?.pk.S === "fired#tagged";
  await tasks.tag(a.id, "prod");
  await h.local.idle();
  expect(world.calls).toHaveLength(1);
  world.fails = () => false;
  await tasks.tag(a.id, ["prod", "other"]);
  await h.local.reconcile();
  await h.local.idle();
  expect(world.calls).toMatchObject([
    { schedule: "saved", event: { type: "task.saved", detail: { id: a.id, name: "a", project: "p" } } },
    { schedule: "tagged", event: { type: "task.tagged", detail: { id: a.id, addedTags: ["prod"] } } },
  ]);
});

it("fires for a run that ends in the wanted status, and again when a rerun does", async () => {
  const { h, world, schedules, runs, untilFirings } = await useSchedules();
  world.pick = () => null;
  await schedules.set("s", { on: { event: "run.failed", project: "p" }, resolver: "pick" });
  const specs = [
    ["true", "p"],
    ["false", "q"],
    ["false", "p"],
  ].map(([program, project]) => ({ command: [program], project }));
  const ids = await Promise.all(specs.map(h.submit));
  await Promise.all(ids.map(h.ended));
  await untilFirings(1, "skipped");
  await runs.rerun(ids[2]);
  await untilFirings(2, "skipped");
  await h.local.reconcile();
  await h.local.idle();
  expect(world.calls).toMatchObject(Array(2).fill({ event: { type: "run.failed", detail: { id: ids[2] } } }));
});

it("stops a trigger that feeds itself through its runs at a depth of 8, and says so", async () => {
  const { h, world, tasks, schedules, untilFirings, runIds } = await useSchedules();
  await tasks.add("job", { command: ["true"] });
  await schedules.set("s", { on: "run.ended", task: "job" });
  await h.submit({ task: "job" });
  expect((await untilFirings(1, "failed"))[0].reason).toContain("stops at a depth of 8");
  await h.local.idle();
  expect(await runIds()).toHaveLength(9);
  expect(world.notifications).toHaveLength(1);
});

it("follows a chain through a Lambda resolver by its role's session", async () => {
  const { h, world, schedules, events, untilFirings } = await useSchedules();
  const caller = "arn:aws:sts::123456789012:assumed-role/PickRole/pick";
  const request = { body: { type: "ping" }, principal: { ...SYSTEM, caller }, key: undefined };
  world.pick = () => scheduleOperations.postEvent(foreground(h.services), request).then(() => null);
  await schedules.set("s", { on: "ping", resolver: "pick" });
  await events.post({ type: "ping" });
  expect((await untilFirings(1, "failed"))[0].reason).toContain("depth of 8");
  expect(world.calls).toHaveLength(8);
});

it("makes one firing of an EventBridge event, for a pattern that the construct declared", async () => {
  const { h, world } = await useSchedules();
  world.pick = () => null;
  const schedules = { s: { on: { pattern: { source: ["aws.s3"] } }, resolver: "pick" } };
  await applyDeclarations(foreground(h.services), SYSTEM, { schedules });
  const event = { id: "17793124", source: "aws.s3", "detail-type": "Object Created", detail: { object: { key: "a" } } };
  await Promise.all([1, 2, 3].map(() => h.handlers.resolver({ schedule: "s", event })));
  expect(world.calls).toMatchObject([{ event }]);
});

it("matches a sweep by the labels that an edit has left it", async () => {
  const { h, tasks, schedules } = await useSchedules();
  await tasks.add("job", { command: ["true"] });
  const filters = {
    tagged: { tags: ["prod"] },
    inProject: { project: "vision" },
    named: { name: "big" },
    plain: { name: "false" },
  };
  for (const [name, filter] of Object.entries(filters))
    await schedules.set(name, { on: { event: "run.failed", ...filter }, task: "job" });
  await h.client.groups.set("other", {});
  const id = await h.submit({
    command: ["false"],
    count: 2,
    hold: true,
    name: "big",
    group: "other",
    tags: ["prod"],
    project: "vision",
  });
  await h.call("editRun", { params: { id }, body: { unset: ["tags", "project", "name", "group"] } });
  expect(await h.run(id)).toMatchObject({ name: "false", group: "default" });
  await h.client.runs.release(id);
  await h.until(async () => (await schedules.get("plain")).firings.length === 1);
  await h.local.idle();
  for (const name of ["tagged", "inProject", "named"]) expect((await schedules.get(name)).firings, name).toEqual([]);
});

it("listens by the time that a save is answered, also when that repeats a save that died half-way", async () => {
  const { h, world, tasks, events } = await useSchedules();
  await tasks.add("job", { command: ["true"] });
  const save = () => saveSchedule(foreground(h.services), SYSTEM, "s", { on: { event: "data.ready" }, task: "job" });
  world.fails = (operation, input) => operation === "invoke" || input.Item?.pk.S === "triggers";
  await expect(save()).rejects.toThrow("putItem is down");
  world.fails = () => false;
  expect(await save()).toBe("unchanged");
  expect((await events.post({ type: "data.ready" })).firings).toHaveLength(1);
});
