import { expect, it } from "vitest";
import { readEntry } from "../../../../shared/engine/runs/store.ts";
import { runStep } from "../../../../shared/usecases/step.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting } from "../../../support/faults.ts";
import { FOUR_CARDS, setGroup } from "../../../support/runs.ts";
import { minutesAgo, RARELY } from "../../../support/schedules.ts";
import { HELD, LOGIN, outcomeOf, useTeam } from "./team.ts";

const NEEDS_ADMIN = /^403 .*needs the role admin/;
const named = (name: string, body?: object) => ({ params: { name }, body });

it("refuses every change that names another's run, and changes nothing", async () => {
  const { h, alice, bob } = await useTeam();
  const [own, id] = [await bob.submit(), await alice.submit({ steps: { a: { ...HELD, count: 2 } } })];
  const member = `${id}.a.1`;
  expect((await readEntry(foreground(h.services), member)).value).toMatchObject({ user: "alice", isNamed: true });
  const before = await h.call("listRuns", {});
  for (const each of [id, member]) {
    const params = { id: each };
    const requests = [
      ...["cancelRun", "holdRun", "releaseRun", "requeueRun", "rerunRun"].map((verb) => bob.call(verb, { params })),
      bob.call("editRun", { params, body: { set: { name: "mine" } } }),
      bob.call("editEnvironment", { body: { run: each, set: { A: "1" } } }),
      bob.change({ action: "cancel", ids: [own, each] }),
      bob.change({ action: "clean", ids: [id] }),
    ];
    for (const outcome of await Promise.all(requests.map(outcomeOf))) {
      expect(outcome).toMatch(/^403 \w+ 2\S* belongs to alice, so changing it needs the role admin/);
    }
  }
  for (const scope of [{ all: true }, { group: "default", override: true }]) {
    expect(await outcomeOf(bob.call("editEnvironment", { body: { ...scope, set: { A: "1" } } }))).toMatch(NEEDS_ADMIN);
  }
  expect(await h.call("listRuns", {})).toEqual(before);
});

it("changes only the caller's part of a selection, and counts the rest", async () => {
  const { h, alice, bob } = await useTeam();
  const [sweep, single] = [await alice.submit({ ...HELD, count: 3, project: "p" }), await alice.submit()];
  await alice.call("cancelRun", { params: { id: `${sweep}.0` } });
  const own = await bob.submit({ ...HELD, project: "p" });
  const ids = async (query: object) => (await bob.call("listRuns", { query })).runs.map(({ id }) => id);
  expect(await ids({ mine: true })).toEqual([own]);
  expect(await ids({ user: "Alice", fold: true })).toEqual([single, sweep]);
  expect(await ids({ project: "p" })).toEqual([own, `${sweep}.0`, `${sweep}.1`, `${sweep}.2`]);
  expect(await outcomeOf(ids({ mine: true, user: "alice" }))).toMatch(/^400 give either/);

  expect(await bob.change({ action: "hold", status: "live" })).toMatchObject({ changed: 1, othersLeft: 3 });
  expect(await bob.change({ action: "cancel", group: "default" })).toMatchObject({ changed: 1, othersLeft: 3 });
  expect(await bob.change({ action: "rerun", project: "p" })).toMatchObject({ changed: 1, othersLeft: 1 });
  await h.ended(own);
  expect(await ids({ status: "held" })).toEqual([single, `${sweep}.1`, `${sweep}.2`]);
  expect(await bob.change({ action: "cancel", mine: true })).not.toHaveProperty("othersLeft");

  expect(await h.call("changeRuns", { body: { action: "cancel", user: "alice" } })).toMatchObject({ changed: 3 });
  await h.ended(sweep);
  await h.local.idle();
  const why = async (id: string) => (await h.call("explainRun", { params: { id } })).why;
  expect(await why(`${sweep}.0`)).toContain("was cancelled by alice;");
  for (const id of [`${sweep}.1`, single]) expect(await why(id)).toContain(`was cancelled by ${LOGIN};`);
  expect(await bob.change({ action: "clean" })).toMatchObject({ changed: 1, othersLeft: 4 });
  expect(await ids({ fold: true })).toEqual([single, sweep]);
});

it("works a stored change off with its author's present rights", async () => {
  let isPaused = false;
  const wrap = intercepting({ "lambda.invoke": async (input, call) => (isPaused ? {} : call(input)) });
  const { h, world, set, alice } = await useTeam({ wrap });
  const sweep = await alice.submit({ ...HELD, count: 80 });
  await h.local.reconcile();
  isPaused = true;
  const { id, done, changed } = await alice.call("editRun", { params: { id: sweep }, body: { set: { retries: 2 } } });
  expect([done, changed]).toEqual([false, 50]);
  await set("alice", { role: "viewer" });
  world.skew = 60_000;
  await h.local.reconcile();
  expect(await alice.call("getChange", { params: { id } })).toMatchObject({ done: true, changed, othersLeft: 30 });
  expect((await h.run(`${sweep}.79`)).spec.retries).toBe(0);
});

it("does not let a forced rerun redo what another has built on it", async () => {
  const { h, alice, bob } = await useTeam();
  const first = await alice.submit({ command: ["true"] });
  const second = await alice.submit({ command: ["true"], after: first });
  await h.ended(await bob.submit({ command: ["true"], after: second }));
  const forced = alice.call("rerunRun", { params: { id: first }, body: { force: true } });
  expect(await outcomeOf(forced)).toMatch(/^403 run 3 of bob comes after 1/);
  const { changed, notes } = await alice.change({ action: "rerun", mine: true, force: true });
  expect([changed, notes.length]).toEqual([0, 2]);
});

it("keeps each user's idempotency keys apart", async () => {
  const { h, alice, bob } = await useTeam();
  const other = { ...HELD, name: "other" };
  const ids = [await h.call("submitRun", { body: HELD, key: "k" }).then(({ id }) => id)];
  ids.push(await alice.submit(HELD, "k"), await bob.submit(other, "k"), await alice.submit(HELD, "k"));
  expect(ids).toEqual(["1", "2", "3", "2"]);
  expect(await outcomeOf(alice.submit(other, "k"))).toMatch(/^409 .* run 2/);
  for (const [index, { call }] of [alice, bob].entries()) {
    expect((await call("cancelRun", { params: { id: ids[index + 1] }, key: "k" })).changed).toBe(1);
    expect((await call("addTask", { body: { name: `t${index}`, ...HELD }, key: "k" })).id).toBe(`t-${index + 1}`);
  }
  await alice.call("setSchedule", named("s", { on: "ping", task: "t0" }));
  const posts = [alice, bob, alice].map(({ call }) => call("postEvent", { body: { type: "ping" }, key: "k" }));
  expect(new Set((await Promise.all(posts)).map(({ firings }) => firings[0].id)).size).toBe(2);
});

it("holds a user to max-gpus and max-priority", async () => {
  const { h, set, alice } = await useTeam({ gpus: FOUR_CARDS });
  await set("alice", { maxGpus: 2, maxPriority: 5 });
  const large = { ...HELD, gpus: 3 };
  const parties = { a: { gpus: 1, replicas: 2 }, b: { gpus: 1 } };
  for (const spec of [large, { ...HELD, parties }, { steps: { a: HELD, b: large } }]) {
    expect(await outcomeOf(alice.submit(spec))).toMatch(/^403 .*3 GPUs, but the max-gpus of alice is 2/);
  }
  expect(await outcomeOf(alice.submit({ ...HELD, priority: 6 }))).toMatch(/^403 priority: 6 is over/);
  const params = { id: await alice.submit({ ...HELD, gpus: 2, priority: 5 }) };
  const edit = ({ call }, fields: object) => outcomeOf(call("editRun", { params, body: { set: fields } }));
  expect(await edit(alice, { priority: 6 })).toMatch(/^403 priority/);
  expect(await edit(h, { gpus: 3 })).toMatch(/^403 gpus/);
  expect([await edit(h, { priority: 9 }), await edit(alice, { retries: 1 })]).toEqual(["accepted", "accepted"]);
  await alice.call("cancelRun", { params });
  expect(await outcomeOf(alice.call("rerunRun", { params }))).toMatch(/^403 priority/);
});

it("keeps a restricted group to its users, by whatever way work comes", async () => {
  const { h, alice, bob } = await useTeam();
  await setGroup(h, "lab", { paused: true });
  const inLab = { ...HELD, group: "lab" };
  const [queued, open] = [await bob.submit(inLab), await bob.submit()];
  const ended = await bob.submit({ steps: { a: HELD, b: { ...inLab, after: "a" } } });
  await bob.call("cancelRun", { params: { id: ended } });
  await bob.call("addTask", { body: { name: "early", tags: "prod", ...inLab } });
  await bob.call("setSchedule", named("early", { ...RARELY, task: "early" }));
  await bob.call("addTask", { body: { name: "plain", ...HELD } });
  const { users, warnings } = await setGroup(h, "lab", { users: ["Alice", "alcie"] });
  expect([users, warnings]).toEqual([["Alice", "alcie"], [expect.stringContaining('no user "alcie"')]]);

  const ways = [
    bob.submit(inLab),
    bob.submit({ task: "early" }),
    bob.submit({ steps: { a: HELD, b: inLab } }),
    bob.call("editRun", { params: { id: open }, body: { set: { group: "lab" } } }),
    bob.call("editRun", { params: { id: queued }, body: { set: { command: ["cat", "data"] } } }),
    bob.call("editEnvironment", { body: { run: queued, set: { A: "1" } } }),
    bob.call("rerunRun", { params: { id: `${ended}.a` } }),
    bob.call("addTask", { body: { name: "late", ...inLab } }),
    bob.call("setSchedule", named("late", { ...RARELY, task: "plain", group: "lab" })),
    bob.call("apply", { body: { tasks: { late: inLab } } }),
  ];
  for (const outcome of await Promise.all(ways.map(outcomeOf))) {
    expect(outcome).toMatch(/^403 .*group "lab" is restricted to Alice, alcie.*needs the role admin/);
  }
  expect(await bob.change({ action: "rerun", mine: true })).toMatchObject({ changed: 0, unchanged: 2 });
  expect((await bob.call("fireSchedule", named("early", {}))).reason).toContain("is restricted");
  await alice.call("setSchedule", named("tagged", { ...RARELY, latestTag: "prod" }));
  expect((await alice.call("fireSchedule", named("tagged", {}))).reason).toMatch(
    /^task t-1: group "lab" is restricted/,
  );

  await Promise.all([alice.submit(inLab), h.submit(inLab)]);
  await bob.call("editRun", { params: { id: queued }, body: { unset: "group" } });
  const apply = async (users: unknown) =>
    (await h.call("apply", { body: { groups: { lab: { users } } } })).changes[0].outcome;
  expect([await apply(users), await apply([]), await apply(null)]).toEqual(["unchanged", "updated", "unchanged"]);
  await bob.submit(inLab);
});

it("leaves tasks, their names and schedules to their owners, also in an apply", async () => {
  const { h, alice, bob } = await useTeam();
  const old = await bob.call("addTask", { body: { name: "train", ...HELD } });
  await bob.call("editTask", { params: { id: old.id }, body: { archived: true } });
  const file = {
    groups: { g: { parallel: 2 } },
    tasks: { train: HELD },
    schedules: { s: { ...RARELY, task: "train" } },
  };
  expect(await outcomeOf(alice.call("apply", { body: file }))).toMatch(/^403 groups.g: /);
  await setGroup(h, "g", { parallel: 2 });
  await alice.call("apply", { body: file });
  expect(await bob.call("getTask", { params: { id: "train" } })).toMatchObject({ user: "alice" });

  const range = { from: "2020-01-01", to: "now" };
  const requests = [
    bob.call("editTask", { params: { id: "train" }, body: { addTags: "prod" } }),
    bob.call("editTask", { params: { id: old.id }, body: { archived: false } }),
    bob.call("addTask", { body: { name: "train", command: ["false"] } }),
    ...["removeSchedule", "pauseSchedule", "resumeSchedule", "fireSchedule"].map((verb) => bob.call(verb, named("s"))),
    bob.call("setSchedule", named("s", file.schedules.s)),
    bob.call("backfillSchedule", named("s", range)),
    ...[
      { limits: { db: 1 } },
      { tasks: { own: HELD, train: { command: ["false"] } } },
      { tasks: { own: HELD }, schedules: { s: { ...RARELY, task: "own" } } },
    ].map((body) => bob.call("apply", { body })),
  ];
  for (const outcome of await Promise.all(requests.map(outcomeOf))) expect(outcome).toMatch(NEEDS_ADMIN);
  expect((await h.call("listTasks", {})).tasks).toHaveLength(1);
  const { changes } = await bob.call("apply", { body: file });
  expect(changes.map(({ outcome }) => outcome)).toEqual(["unchanged", "unchanged", "unchanged"]);
  for (const { call } of [h, alice]) await call("addTask", { body: { name: "train", command: ["false"] } });
});

it("runs a schedule as its owner for as long as they may submit", async () => {
  const { h, set, alice } = await useTeam();
  await alice.call("addTask", { body: { name: "job", ...HELD } });
  await alice.call("setSchedule", named("s", { ...RARELY, task: "job" }));
  const definition = { cron: "0 0 1 1 *", task: "job" };
  expect(await h.call("setSchedule", named("s", definition))).toMatchObject({ outcome: "updated", user: "alice" });
  const deliver = (minutes: number): Promise<any> =>
    h.handlers.resolver({ schedule: "s", scheduledTime: minutesAgo(minutes) });
  const { runId } = await deliver(5);
  expect((await readEntry(foreground(h.services), runId)).value).toMatchObject({ user: "alice", isNamed: true });
  const { id } = await h.call("backfillSchedule", named("s", { from: "2020-01-01", to: "2020-01-02" }));
  await h.until(async () => (await h.call("getBackfill", { params: { id } })).status === "done");
  expect(await alice.change({ action: "cancel", mine: true })).toMatchObject({ changed: 2 });

  expect((await set("alice", { role: "viewer" })).warnings).toEqual([expect.stringContaining('schedule "s"')]);
  expect(await deliver(4)).toMatchObject({ status: "failed", reason: expect.stringContaining("alice is a viewer") });
  expect((await h.call("removeUser", named("alice"))).warnings).toHaveLength(1);
  expect((await deliver(3)).reason).toContain("alice is no longer a user");
  expect(await h.call("setSchedule", named("s", definition))).toMatchObject({ outcome: "updated", user: LOGIN });
  expect((await h.run((await deliver(2)).runId)).user).toBe(LOGIN);
});

it("counts an execution that is started by hand as the user console", async () => {
  const { h, add, audit, alice } = await useTeam();
  await setGroup(h, "lab", { users: "alice" });
  await alice.call("addTask", { body: { name: "job", ...HELD } });
  await alice.call("setSchedule", named("s", { ...RARELY, task: "job" }));
  const start = (execution: string, input: object) =>
    runStep(foreground(h.services), { step: "admit", execution, input });
  const { runId } = await start("first", { ...HELD, group: "lab" });
  expect((await h.run(runId)).user).toBe("console");
  expect(await audit({ run: runId })).toMatchObject([{ user: "console", action: "submit" }]);

  await add("console");
  expect(JSON.stringify(await start("second", { ...HELD, group: "lab" }))).toContain("is restricted");
  expect(JSON.stringify(await start("third", { schedule: "s" }))).toContain("belongs to alice");
});
