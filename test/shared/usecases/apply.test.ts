import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { useSchedules } from "../../support/schedules.ts";
import { outcomeOf, useTeam } from "./people/team.ts";

const FILE = `
schedules:
  s: { cron: 0 0 1 1 ? 2199, task: train, group: a100, limits: { licence: 1 } }
tasks:
  train: { command: [echo, 1.10], group: a100, tags: [prod] }
groups:
  a100: { parallel: 2, timeout: 1h, env: { A: "1" }, slotEnv: { 0: { B: x } } }
  spare:
limits:
  licence: 3
`;

async function withFile() {
  const scheduler = await useSchedules();
  const file = join(scheduler.h.scratch, "slotwise.yaml");
  const write = (content: string | Buffer) => {
    writeFileSync(file, content);
    return file;
  };
  const outcomes = async (content, ...flags) => {
    const { changes } = await scheduler.json("apply", write(content), ...flags);
    return Object.fromEntries(changes.map(({ name, outcome }) => [name, outcome]));
  };
  const everything = () =>
    Promise.all([scheduler.groups, scheduler.limits, scheduler.tasks, scheduler.schedules].map((kind) => kind.list()));
  return { ...scheduler, write, outcomes, everything };
}

const all = (outcome) => ({ licence: outcome, a100: outcome, spare: outcome, train: outcome, s: outcome });

it("changes nothing in a dry run, or the second time, however the file was saved", async () => {
  const { outcomes, everything, tasks } = await withFile();
  const empty = await everything();
  expect(await outcomes(FILE, "--dry-run")).toEqual(all("created"));
  expect(await everything()).toEqual(empty);
  expect(await outcomes(FILE)).toEqual(all("created"));
  const applied = await everything();
  const fromWindows = Buffer.from(`\ufeff${FILE.replaceAll("\n", "\r\n").replace("1h", "60m")}`, "utf16le");
  expect(await outcomes(fromWindows)).toEqual(all("unchanged"));
  expect(await everything()).toEqual(applied);
  expect((await tasks.get("train")).spec.command).toEqual(["echo", "1.10"]);
});

it("saves a changed task under a new id, which its schedule then runs, and prunes nothing", async () => {
  const { outcomes, schedules, tasks, groups } = await withFile();
  await outcomes(FILE);
  const edited = FILE.replace("1.10", "2").replace("B: x", "B: y").replace("  spare:\n", "");
  expect(await outcomes(edited)).toEqual({ licence: "unchanged", a100: "updated", train: "updated", s: "unchanged" });
  expect(await schedules.fire("s")).toMatchObject({ status: "started", taskId: "t-2" });
  expect(await tasks.list()).toHaveLength(2);
  expect(await groups.get("spare")).toMatchObject({ parallel: 1 });
});

it("leaves a paused schedule paused", async () => {
  const { outcomes, schedules } = await withFile();
  await outcomes(FILE);
  await schedules.pause("s");
  await outcomes(FILE.replace("0 0 1 1", "0 1 1 1"));
  expect(await schedules.get("s")).toMatchObject({ paused: true, definition: { cron: "0 1 1 1 ? 2199" } });
});

it("writes nothing if any declaration is bad, and names it", async () => {
  const { cli, write, everything } = await withFile();
  const empty = await everything();
  const faults = [
    ["0 0 1 1", "0 25 1 1", "schedules.s: invalid cron"],
    ["task: train", "task: trian", 'schedules.s: unknown task "trian"'],
    ["{ licence: 1 }", "{ license: 1 }", "schedules.s: "],
    ["group: a100, tags", "group: h100, tags", "tasks.train: "],
    ["parallel", "paralel", 'Did you mean "parallel"?'],
  ];
  for (const [good, bad, why] of faults) {
    expect(await cli("apply", write(FILE.replace(good, bad)))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(why),
    });
  }
  expect(await everything()).toEqual(empty);
});

const TEAM = `
budgets:
  ann: { usd: $50, per: week, user: ANN, group: lab }
groups:
  lab: { users: [ann] }
policy: { fairShare: off, halfLife: 12h, gpuPrices: { default: 0.50 } }
users:
  ann: { share: 2, maxGpus: 4 }
  vera: { role: viewer }
  "007":
`;

async function withTeamFile() {
  const scheduler = await withFile();
  const outcomes = async (content, ...flags) => {
    const { teamChanges } = await scheduler.json("apply", scheduler.write(content), ...flags);
    return teamChanges.map(({ outcome }) => outcome).join(" ");
  };
  const lists = ["listUsers", "getPolicy", "listBudgets", "listGroups"] as const;
  return { ...scheduler, outcomes, everything: () => Promise.all(lists.map((route) => scheduler.h.call(route))) };
}

it("declares users, the policy and a budget that name one another, once", async () => {
  const { cli, write, outcomes, everything } = await withTeamFile();
  const empty = await everything();
  expect(await outcomes(TEAM, "--dry-run")).toBe("created created created updated created");
  expect(await everything()).toEqual(empty);

  const { stdout, stderr } = await cli("apply", write(TEAM));
  expect(stdout).toMatch(/user +ann +created.*policy +policy +updated.*budget +ann +created.*group +lab +created/s);
  expect(stderr.trim()).toMatch(/^.*`slotwise user rotate NAME` prints one: ann, vera, 007$/);
  const applied = await everything();
  expect(applied.slice(0, 3)).toMatchObject([
    { users: [{ name: "007", role: "member" }, { name: "ann", share: 2, maxGpus: 4 }, { role: "viewer" }] },
    { fairShare: false, halfLife: 43_200, gpuPrices: { default: 0.5 } },
    { budgets: [{ name: "ann", usd: 50, user: "ann", group: "lab" }] },
  ]);

  const respelled = TEAM.replace("vera: {", "Vera: { share: 1,").replace("per: week", "per: week, then: wait");
  expect(await outcomes(respelled)).toBe("unchanged unchanged unchanged unchanged unchanged");
  expect(await everything()).toEqual(applied);

  const edited = TEAM.replace("share: 2, maxGpus: 4", "maxGpus: null").replace(", group: lab", "");
  expect(await outcomes(edited)).toBe("updated unchanged unchanged unchanged updated");
  const [{ users }, , { budgets }] = await everything();
  expect([users[1], budgets[0]]).toMatchObject([{ share: 2, maxGpus: null }, { group: null }]);
});

it("writes none of them if anything in the file is bad, and warns of names that are nobody's", async () => {
  const { cli, json, write, everything } = await withTeamFile();
  const empty = await everything();
  const faults = [
    ["group: lab", "group: lbb", 'budgets.ann: unknown group "lbb"'],
    ["default: 0.50", "z80: 1", 'policy: unknown GPU type "z80"'],
    ["vera:", "Ann:", 'users: "ann" and "Ann" are the same user'],
    ["vera:", "ve ra:", "expected a user name"],
    ["policy:", "schedules: { s: { every: 1h, task: none } }\npolicy:", "schedules.s: "],
  ];
  for (const [good, bad, why] of faults) {
    const refused = await cli("apply", write(TEAM.replace(good, bad)));
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(why) });
  }
  expect(await everything()).toEqual(empty);
  const { warnings } = await json("apply", write(TEAM.replace("ANN", "anne").replace("[ann]", "[verra]")));
  expect(warnings.join("\n")).toMatch(/budgets.ann: no user is called "anne".*no user "verra" yet/s);
});

it("lets only admins change them, keeps tokens, and records what changed", async () => {
  const { h, alice, holding, audit } = await useTeam();
  const parts = {
    users: { alice: { maxPriority: 5 }, cy: {} },
    policy: { fairShare: false },
    budgets: { all: { gpuHours: 1, per: "day" } },
  };
  for (const [part, value] of Object.entries(parts))
    expect(await outcomeOf(alice.call("apply", { body: { [part]: value } }))).toMatch(`403 ${part}`);
  await h.call("apply", { body: parts });
  expect((await audit())[0].detail).toBe("created=user:cy,budget:all updated=user:alice,policy:policy");
  expect(await outcomeOf(alice.call("apply", { body: parts }))).toBe("accepted");
  expect(await alice.call("whoami")).toMatchObject({ maxPriority: 5 });
  const { token } = await h.call("rotateToken", { params: { name: "cy" } });
  expect(await holding(token).call("whoami")).toMatchObject({ user: "cy", role: "member" });
  expect(await h.call("apply", { body: { limits: { a: 1 } } })).toEqual({
    dryRun: false,
    changes: [{ kind: "limit", name: "a", outcome: "created" }],
  });
});
