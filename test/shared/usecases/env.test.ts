import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ledgers } from "../../../shared/engine/scheduling/ledger.ts";
import { ledgerKey } from "../../../shared/ports/keys.ts";
import { foreground } from "../../../shared/usecases/wiring.ts";
import { useLocal } from "../../support/local.ts";
import { logsOf, setGroup } from "../../support/runs.ts";

it("layers all runs, group, slot and run, and shows where each value comes from", async () => {
  const h = await useLocal();
  await h.call("editEnvironment", { body: { all: true, set: { A: "all", B: "all", C: "all", D: "all", E: "all" } } });
  await setGroup(h, "g", {
    env: { B: "group", C: "group", D: "group" },
    slotEnv: { 0: { C: "slot {{slot}}", D: "slot" } },
  });
  const id = await h.submit({ group: "g", shell: 'echo "$A,$B,$C,$D,$E"', env: { D: "run" }, hold: true });
  await h.call("editEnvironment", { body: { run: id, unset: ["E"] } });
  await h.client.runs.release(id);
  await h.ended(id);
  expect(await logsOf(h, id)).toBe("all,group,slot 0,run,\n");
  const { variables } = await h.call("getEnvironment", { query: { run: id } });
  expect(variables.slice(0, 5).map(({ value, layer }) => [value, layer])).toEqual([
    ["all", "all"],
    ["group", "group"],
    ["slot 0", "slot"],
    ["run", "run"],
    [null, "run"],
  ]);
});

it.each([
  [false, { reached: 2, ownValue: 1, running: 1 }, "own\n"],
  [true, { reached: 3, ownValue: 1, running: 1 }, "new\n"],
])("carries a group's variable to its queued runs, with override %s", async (override, report, ownResult) => {
  const h = await useLocal();
  await setGroup(h, "g", { env: { DATA: "old" } });
  const gate = h.gate();
  await h.submit({ group: "g", command: gate.command });
  await gate.reached();
  await h.client.groups.pause("g");
  const sweep = await h.submit({ group: "g", shell: "echo $DATA", count: 2 });
  const own = await h.submit({ group: "g", shell: "echo $DATA", env: { DATA: "own" } });
  expect(await h.call("editEnvironment", { body: { group: "g", set: { DATA: "new" }, override } })).toMatchObject(
    report,
  );
  gate.open();
  await h.client.groups.resume("g");
  await h.ended(own);
  expect([await logsOf(h, `${sweep}.1`), await logsOf(h, own)]).toEqual(["new\n", ownResult]);
});

it("tells the truth about an edit that races a launch", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 4, paused: true });
  // A run that has ended can be edited again, for its rerun.
  const gate = h.gate();
  const id = await h.submit({ shell: `echo $VALUE; ${gate.shell}`, env: { VALUE: "old" }, count: 4 });
  const edit = (index: number) =>
    h.call("editEnvironment", { body: { run: `${id}.${index}`, set: { VALUE: "new" } } }).then(
      () => "new\n",
      (error) => (error.message.includes("did not reach it") ? "old\n" : Promise.reject(error)),
    );
  const [, ...told] = await Promise.all([h.client.groups.resume("default"), ...[0, 1, 2, 3].map(edit)]);
  for (const _ of told) gate.open();
  await h.ended(id);
  expect(await Promise.all([0, 1, 2, 3].map((index) => logsOf(h, `${id}.${index}`)))).toEqual(told);
});

it("gives a job its secret, and shows only the reference", async () => {
  const h = await useLocal();
  const file = join(h.scratch, "token");
  writeFileSync(file, "s3cret");
  await setGroup(h, "default", { env: { TOKEN: "plain" } });
  const run = await h.ended(
    await h.submit({ shell: `[ "$TOKEN" = "$(cat ${file})" ]`, secrets: { TOKEN: `file:${file}` } }),
  );
  expect(run.status).toBe("succeeded");
  expect(JSON.stringify([run, h.lines, await h.call("getEnvironment", { query: { run: run.id } })])).not.toContain(
    "s3cret",
  );
});

it("removes a group or limit only when no live run uses it, and says so to a later rerun", async () => {
  const h = await useLocal();
  await setGroup(h, "g", {});
  await h.client.limits.set("licence", 1);
  const id = await h.submit({ group: "g", command: ["true"], limits: { licence: 1 }, hold: true });
  await expect(h.client.groups.remove("g")).rejects.toThrow(`in use by run ${id}`);
  await expect(h.client.limits.remove("licence")).rejects.toThrow(`in use by run ${id}`);
  await expect(h.client.groups.remove("default")).rejects.toThrow("always exists");
  await h.client.runs.cancel(id);
  await h.client.groups.remove("g");
  expect((await h.client.runs.rerun(id)).notes).toMatchObject([
    { reason: expect.stringContaining('unknown group "g"') },
  ]);
});

it("fails a run whose group was removed while it was being submitted", async () => {
  const h = await useLocal();
  await setGroup(h, "g", {});
  const id = await h.submit({ group: "g", command: ["true"], hold: true });
  await ledgers.delete(foreground(h.services), ledgerKey("group", "g"));
  await h.client.runs.release(id);
  expect(await h.ended(id)).toMatchObject({ status: "failed", reason: 'its group "g" has been removed' });
});
