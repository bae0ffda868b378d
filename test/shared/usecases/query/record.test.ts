import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readRun } from "../../../../shared/engine/runs/store.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { cliText } from "../../../support/cli.ts";
import { useLocal } from "../../../support/local.ts";
import { FOUR_CARDS, logsOf, setGroup } from "../../../support/runs.ts";

async function variableIn(h, query, name) {
  return (await h.client.env.list(query)).find((each) => each.name === name)?.value;
}

it("keeps what each attempt ran through edits and reruns", async () => {
  const h = await useLocal();
  const id = await cliText(["run", "--", "echo", "old"], h);
  const [first] = (await h.ended(id)).attempts;
  await cliText(["edit", id, "--", "echo", "new"], h);
  expect(await h.run(id)).toMatchObject({ spec: { command: ["echo", "new"] }, edited: ["command"], attempts: [first] });
  expect(await cliText(["show", id], h)).toMatch(/command +echo old\n.*edited since +command\na rerun runs +echo new/s);
  expect(await cliText(["status", id], h)).toMatch(/succeeded.*echo old/);

  await setGroup(h, "other", { timeout: 60 });
  await h.client.runs.edit(id, { set: { group: "other" } });
  await h.client.runs.rerun(id, { force: true });
  await h.ended(id);
  await h.client.runs.edit(id, { set: { shell: "true" } });
  const { attempts } = await h.run(id);
  expect(attempts[0]).toEqual(first);
  expect(attempts[1]?.spec).toMatchObject({ command: ["echo", "new"], group: "other", timeout: 60 });
  expect(await cliText(["show", id, "--attempt", "1"], h)).toMatch(/command +echo old/);
  await expect(cliText(["show", id, "--attempt", "9"], h)).rejects.toThrow("has had 2 attempts");
});

it("gives a timeout that is edited while it runs to that attempt only", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ command: gate.command, timeout: 600, retries: 1, retryDelay: 0 });
  gate.open(1);
  await gate.reached(2);
  await h.client.runs.edit(id, { set: { timeout: 900 } });
  gate.open();
  await h.ended(id);
  await h.client.runs.edit(id, { unset: ["timeout"] });
  expect((await h.run(id)).attempts.map(({ spec }) => spec?.timeout)).toEqual([600, 900]);
});

it("keeps the variables of every layer, with placeholders filled and secrets as references", async () => {
  const h = await useLocal();
  const secrets = { TOKEN: `file:${join(h.scratch, "token")}` };
  writeFileSync(join(h.scratch, "token"), "s3cret");
  await setGroup(h, "default", {
    parallel: 1,
    env: { DATA: "v1", TOKEN: "plain" },
    slotEnv: { 0: { SEAT: "s{{slot}}" } },
  });
  const env = { BATCH: "64", OUT: "/{{param.tag}}" };
  const id = await h.submit({ command: ["echo", "{{param.tag}}"], sweep: { tag: ["a", "b"] }, env, secrets });
  await h.ended(id);
  await h.client.env.edit({ run: id, set: { BATCH: "16" } });
  await h.client.env.edit({ group: "default", set: { DATA: "v2" } });

  const run = `${id}.1`;
  const { spec } = (await h.run(run)).attempts[0] ?? {};
  expect(spec).toMatchObject({ command: ["echo", "b"], secrets });
  expect(spec?.env).toEqual({ DATA: "v1", SEAT: "s0", BATCH: "64", OUT: "/b" });
  expect(await cliText(["show", run], h)).toMatch(/command +echo b\n/);
  expect([await variableIn(h, { run }, "BATCH"), await variableIn(h, { run, next: true }, "BATCH")]).toEqual([
    "64",
    "16",
  ]);
  await h.client.runs.rerun(run, { force: true });
  await h.ended(run);
  expect([await variableIn(h, { run, attempt: 1 }, "BATCH"), await variableIn(h, { run }, "BATCH")]).toEqual([
    "64",
    "16",
  ]);
  expect(await cliText(["env", "list", "--run", run, "--attempt", "1"], h)).toMatch(/DATA +group +v1/);
});

it("stores only what differs, and keeps large records out of the run's item and its answer", async () => {
  const h = await useLocal();
  const metadata = (letter: string) => ({ notes: letter.repeat(90_000) });
  const id = await h.submit({ command: ["false"], retries: 1, retryDelay: 0, metadata: metadata("a") });
  const stored = async () => (await readRun(foreground(h.services), id))?.value;
  await h.ended(id);
  await h.client.runs.edit(id, { set: { retries: 0 } });
  expect((await stored())?.attempts.map(({ record }) => record)).toEqual([
    {},
    { differs: { given: { retries: [1] } } },
  ]);

  for (const letter of "bcdefg") {
    await h.client.runs.edit(id, { set: { metadata: metadata(letter) } });
    expect(JSON.stringify(await stored()).length).toBeLessThan(200_000);
    await h.client.runs.rerun(id);
    await h.ended(id);
  }
  const letters = ({ attempts }: any) => attempts.map(({ spec }) => spec?.metadata.notes[0] ?? "-").join("");
  expect(letters(await h.run(id))).toBe("--bcdefg");
  expect(letters(await h.client.runs.get(id, { attempt: 1 }))).toBe("a-bcdefg");
});

it("says what parties need, what each replica ran, and whose log tells of the failure", async () => {
  const h = await useLocal({ gpus: FOUR_CARDS });
  await setGroup(h, "default", { parallel: 4 });
  const gate = h.gate();
  const host = ["sh", "-c", `echo "rank $RANK in $0"; [ "$RANK" = 0 ] || exit 3; ${gate.shell}`, "{{slot}}"];
  const parties = { guest: { command: gate.command, gpuMemory: "20GB" }, host: { command: host, replicas: 2 } };
  const run = await h.ended(await h.submit({ parties }));
  expect(run.attempts[0]).toMatchObject({
    failedJob: { party: "host", rank: 1 },
    spec: { parties: { host: { command: host.with(-1, "1") } } },
    jobs: [{}, {}, { spec: { command: host.with(-1, "2") } }],
  });
  expect(await cliText(["show", run.id], h)).toMatch(/resources +3 jobs, in all 1 GPU, 3 CPUs, 3 slots/);
  expect(await variableIn(h, { run: run.id, attempt: 1, party: "host", rank: 1 }, "SLOTWISE_SLOT")).toBe("2");
  const { why } = await h.client.runs.why(run.id);
  expect(why).toContain('after printing "rank 1 in 2"');
  expect(await cliText(/`slotwise (logs .+?)`/.exec(why)?.[1]?.split(" ") ?? [], h)).toBe("rank 1 in 2");
});

it("quotes the node that failed", async () => {
  const h = await useLocal();
  const shell = `echo "node $RANK"; [ "$RANK" = 0 ] || exit 3; ${h.gate().shell}`;
  const run = await h.ended(await h.submit({ shell, nodes: 2 }));
  expect(run.attempts[0]?.failedJob).toEqual({ party: null, rank: 1 });
  expect((await h.client.runs.why(run.id)).why).toContain(`"node 1"; see \`slotwise logs ${run.id} --rank 1\``);
  expect(await logsOf(h, run.id, { rank: 1 })).toBe("node 1\n");
});

it.each([{}, { count: 2 }])("names %j after its script, and still fires a trigger on its program", async (shape) => {
  const h = await useLocal();
  await h.client.tasks.add("next", { command: ["true"] });
  await h.client.schedules.set("next", { on: { event: "run.ended", name: "echo" }, task: "next" });
  expect((await h.ended(await h.submit({ command: ["echo", "train.py"], ...shape }))).name).toBe("echo train.py");
  await h.until(async () => (await h.client.schedules.get("next")).firings[0]);
});
