import { expect, it } from "vitest";
import { spawnCli } from "../../support/cli.ts";
import { useSchedules } from "../../support/schedules.ts";

it("saves a task and runs it by id or name, with later flags winning", async () => {
  const { h, cli, json } = await useSchedules();
  const added = await cli(
    "task",
    "add",
    "say",
    "--project",
    "p",
    "--tag",
    "a",
    "--",
    "printf",
    "%s,",
    "a b",
    "{{param.x}}",
  );
  expect(added).toMatchObject({ status: 0, stdout: "t-1\n" });
  expect((await cli("run", "--wait", "--task", "say", "--param", "x=1")).stdout).toBe("a b,1,\n");
  const { id } = await json("run", "--task", "t-1", "--param", "x=2");
  expect(await h.ended(id)).toMatchObject({ taskId: "t-1", name: "say", spec: { project: "p", tags: ["a"] } });
});

it("copies a task under a new id, with its project but not its tags, and leaves the original as it was", async () => {
  const { h, tasks, json } = await useSchedules();
  const original = await tasks.add("a", { command: ["true"], project: "p", tags: "prod", env: { A: "1" } });
  const copy = await json("task", "add", "b", "--from", original.id, "--env", "B=2");
  expect(copy).toMatchObject({
    id: "t-2",
    project: "p",
    tags: [],
    spec: { command: ["true"], env: { A: "1", B: "2" } },
  });
  expect(await tasks.get(original.id)).toEqual(original);
  expect((await spawnCli(["task", "show", "b"], { home: h.home })).stdout).toMatch(/^id +t-2$.*^ {2}B: "2"$/ms);
});

it("lists by project and tags, newest first, and follows tagging and archiving", async () => {
  const { tasks, json } = await useSchedules();
  for (const project of ["p", "p", "p#q"]) await tasks.add("a/b ü", { command: ["true"], project, tags: "x" });
  const listed = async (...flags) => (await json("task", "list", ...flags)).tasks.map(({ id }) => id);
  await json("task", "tag", "t-1", "y");
  await json("task", "untag", "t-2", "x");
  expect(await listed("--project", "p")).toEqual(["t-2", "t-1"]);
  expect(await listed("--tag", "x")).toEqual(["t-3", "t-1"]);
  expect(await listed("--tag", "x", "--tag", "y")).toEqual(["t-1"]);
  await json("task", "archive", "t-3");
  expect([await listed(), await listed("--all")]).toEqual([
    ["t-2", "t-1"],
    ["t-3", "t-2", "t-1"],
  ]);
  expect((await tasks.get("a/b ü")).id).toBe("t-2");
  await json("task", "restore", "t-3");
  expect((await tasks.get("a/b ü")).id).toBe("t-3");
});

it("saves once for a key, and refuses the key for another task", async () => {
  const { tasks } = await useSchedules();
  const saved = await Promise.all([1, 2, 3].map(() => tasks.add("a", { command: ["true"] }, { key: "k" })));
  expect(new Set(saved.map(({ id }) => id)).size).toBe(1);
  await expect(tasks.add("a", { command: ["false"] }, { key: "k" })).rejects.toThrow("already used");
  expect(await tasks.list()).toHaveLength(1);
});

it("refuses a task that could never run, and an unknown one", async () => {
  const { cli, tasks } = await useSchedules();
  const faults = [
    ["add a", "nothing to save"],
    ["add a python train.py --seed", "could be meant for either"],
    ["add t-7 -- true", "cannot pass for a task id"],
    ["add a --group nope -- true", 'unknown group "nope"'],
    ["add a --from t-9", 'unknown task "t-9"'],
    ["tag t-9 x", 'unknown task "t-9"'],
  ];
  for (const [words, why] of faults) {
    expect(await cli("task", ...words.split(" "))).toMatchObject({ status: 2, stderr: expect.stringContaining(why) });
  }
  expect(await tasks.list()).toEqual([]);
});
