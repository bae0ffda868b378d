import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { useSchedules } from "../../support/schedules.ts";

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
