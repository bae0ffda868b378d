import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { invoke } from "../../cli/invocation.ts";
import { describeRun } from "../../cli/views/run.ts";
import { describeSet } from "../../cli/views/set.ts";
import { startHarness } from "../support/local.ts";
import { report } from "../support/reports.ts";
import { shellOf } from "./shell.ts";

let harness: Awaited<ReturnType<typeof startHarness>>;
let shell: ReturnType<typeof shellOf>;
/** A sweep of four: the second is best, the third is pruned and the last fails. */
let id: string;
let attended: string;

const lines = (text: string) => text.split("\n").map((line) => line.trim().replace(/ +/g, " "));
const finished = async (spec: object) => (await harness.ended(await harness.submit(spec))).id;

beforeAll(async () => {
  harness = await startHarness();
  shell = shellOf(harness);
  const script = `test "$1" = bad && exit 1
echo "@slotwise {\\"step\\": 1, \\"acc\\": $1, \\"lr\\": -1e-12, \\"model\\": \\"=m()\\"}"; test "$1" != 0.1 || exec sleep 60`;
  writeFileSync(join(harness.scratch, "train.sh"), script);
  const flags = "--sweep lr=0.5,0.91234567,0.1,bad --param shift=-3 --goal max:acc --prune --min-succeeded 75%";
  const ran = await shell.attempt(`run --wait ${flags} -- sh train.sh {{param.lr}}`);
  expect(ran.status).toBe(0);
  attended = ran.stderr;
  id = /Queued (\d+)/.exec(attended)[1];
  return () => harness.close();
});

it("names the best run and the pruned ones wherever it tells of a sweep", async () => {
  const [best, counts] = [`${id}.1 with acc=0.912346`, "1 failed, 2 succeeded, 1 pruned"];
  expect(attended).toContain(`${id} succeeded: ${counts}; 3 had to succeed\nThe best is ${best}.`);
  expect(await shell.text("status")).toContain(`best ${best}; ${counts}`);
  expect(await shell.text(`status ${id}`)).toContain(`The best is ${best}.`);
  expect((await shell.attempt("status --status pruned")).stderr).toContain("--status skipped");
  const shown = await shell.text(`show ${id}`);
  expect(lines(shown)).toEqual(expect.arrayContaining([`best ${best}`, `runs ${counts}`, "needs 3 to succeed"]));
  expect(shown).toMatch(/\.2 +pruned .*pruned at step 1/);
  expect(await shell.text(`why ${id}`)).toMatch(/1 pruned, which is enough, since 3 had to succeed; run \S+3 failed/);
});

it("ranks a sweep in a table, and keeps to a terminal's width", async () => {
  expect(lines(await shell.text(`results ${id}`))).toEqual([
    "ID STATUS STEP params.lr shift acc results.lr model",
    `* ${id}.1 succeeded 1 0.91234567 -3 0.912346 -1e-12 =m()`,
    `${id}.0 succeeded 1 0.5 -3 0.5 -1e-12 =m()`,
    `${id}.2 pruned 1 0.1 -3 0.1 -1e-12 =m()`,
    `${id}.3 failed bad -3`,
  ]);
  const narrow = await shell.attempt(`results ${id}`, { columns: 46, env: { NO_COLOR: "1" } });
  expect(lines(narrow.stdout)[0]).toBe("ID STATUS STEP params.lr acc");
  expect(narrow.stderr).toContain("--all shows 3 more columns");
});

it("gives JSON, and CSV with whole numbers, no formula and no name twice", async () => {
  const { best, runs } = await shell.json(`results ${id} --sort min:acc`);
  expect([best, runs[0]]).toMatchObject([`${id}.1`, { id: `${id}.0`, params: { lr: "0.5" }, results: { acc: 0.5 } }]);
  expect((await shell.text(`results ${id} --csv`)).split("\n").slice(0, 2)).toEqual([
    "id,status,best,pruned,step,params.shift,params.lr,results.acc,results.lr,results.model",
    `${id}.1,succeeded,true,false,1,-3,0.91234567,0.91234567,-1e-12,'=m()`,
  ]);
});

it("gives a series in all three forms, or says why there is none", async () => {
  const ask = `results ${id}.0 --series lr`;
  expect(lines(await shell.text(ask))).toEqual(["ID STEP VALUE", `${id}.0 1 -1e-12`]);
  expect(await shell.text(`${ask} --csv`)).toBe(`id,step,value\n${id}.0,1,-1e-12`);
  expect(await shell.json(ask)).toEqual({ series: [{ id: `${id}.0`, step: 1, value: -1e-12 }], thinned: [] });
  expect((await shell.attempt(`results ${id} --series accc`)).stderr).toContain('Did you mean "acc"?');
  expect((await shell.attempt(`results ${id} --series model`)).stderr).toContain('"model" has no series');
});

it("prints only the best id, or fails and says why there is none", async () => {
  expect(await shell.attempt(`results ${id} --best`)).toEqual({ status: 0, stdout: `${id}.1\n`, stderr: "" });
  expect(await shell.text(`results ${id} --best --sort min:acc`)).toBe(`${id}.0`);
  const sweep = { command: ["true"], count: 2, hold: true };
  const [plain, pipeline] = [
    await harness.submit(sweep),
    await harness.submit({ steps: { s: { ...sweep, goal: "min:x" } } }),
  ];
  for (const [asked, status, message] of [
    [plain, 2, "has no goal"],
    [pipeline, 2, `Name its sweep: ${pipeline}.s`],
    [`${pipeline}.s`, 1, 'has reported "x"'],
    [`${id}.2`, 1, "was pruned or did not succeed"],
  ]) {
    const stderr = expect.stringContaining(message as string);
    expect(await shell.attempt(`results ${asked} --best`)).toEqual({ status, stdout: "", stderr });
  }
});

it("shows what a run reported and took, as text that cannot drive the terminal", async () => {
  const first = { shell: `${report({ step: 2, "a\u202eb": 1, constructor: "\x1b[2J" })}; echo '@slotwise {oops'` };
  const next = { after: "first", command: ["true", "{{steps.first.results.constructor}}"] };
  const pipeline = await finished({
    steps: { first, next, last: { after: "next", when: "1 > 2", command: ["true"] } },
  });
  const asked = [`show ${pipeline}.first`, `show ${pipeline}.next`, `show ${pipeline}.last`, `results ${pipeline}`];
  const [reporter, taker, skipped, ranked] = await Promise.all(asked.map((line) => shell.text(line)));
  const expected = ["step 2", "malformed 1 report", "a\\u202eb 1", "constructor \\u001b[2J"];
  expect(lines(reporter)).toEqual(expect.arrayContaining(expected));
  expect(reporter).toMatch(/notice +the first malformed report/);
  expect(lines(taker)).toContain("steps.first.results.constructor \\u001b[2J");
  expect(skipped).toMatch(/reason .*1 > 2/);
  expect(lines(ranked)[0]).toBe("ID STATUS STEP a\\u202eb constructor");
  expect(lines(ranked)[2]).toBe(`${pipeline}.next succeeded`);
});

it("does not blame a trial whose sweep had enough, in `wait` or in `why`", async () => {
  const search = { shell: 'exit "$SLOTWISE_INDEX"', count: 2, minSucceeded: 1 };
  await finished({ project: "enough", steps: { search } });
  expect((await shell.attempt("wait --project enough")).status).toBe(0);
  const pipeline = await finished({ steps: { search, next: { after: "search", command: ["false"] } } });
  expect(await shell.text(`why ${pipeline}`)).toContain(`run ${pipeline}.next failed`);
});

it("shows the answers of a deployment from before results", async () => {
  const added = [
    "results",
    "step",
    "pruned",
    "malformedReports",
    "reportNotices",
    "inputs",
    "bypassed",
    "goal",
    "best",
  ];
  const older = (key, value) => ([...added, "minSucceeded", "seedBase"].includes(key) ? undefined : value);
  const sweep = JSON.parse(JSON.stringify(await harness.client.runs.get(id), older));
  const shown = await invoke(
    { env: {}, stdout: {} } as any,
    async () => describeSet(sweep, sweep.runs) + describeRun(sweep.runs[0]),
  );
  expect(shown).toContain("1 failed, 2 succeeded, 1 skipped");
  expect(shown).not.toMatch(/undefined|NaN|best +\d/);
});

it.each([{ message: "Not Found" }, { detail: 'there is no route GET "/v1/runs/1/results".' }])(
  "says that a scheduler which answers %j needs an update",
  async (answer) => {
    const older = createServer((_, response) => response.writeHead(404).end(JSON.stringify(answer)));
    await once(older.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void older.close());
    const env = { SLOTWISE_URL: `http://127.0.0.1:${(older.address() as any).port}`, SLOTWISE_TOKEN: "made-up" };
    const stderr = expect.stringContaining("from a release without results");
    expect(await shell.attempt("results 1", { env })).toMatchObject({ status: 2, stderr });
  },
);
