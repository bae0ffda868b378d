import { expect, it } from "vitest";
import { useLocal } from "../../../support/local.ts";
import { logsOf, setGroup, slotsFree } from "../../../support/runs.ts";

it("grants all parties their slots at once or not at all, and stops an optional party at the end", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 4 });
  const [other, mapper, work] = [h.gate(), h.gate(), h.gate()];
  await h.submit({ command: other.command });
  const shell = `echo $SLOTWISE_PARTY $RANK/$WORLD_SIZE $SLOTWISE_SLOT $ROLE; ${work.shell}`;
  const id = await h.submit({
    shell,
    env: { ROLE: "any" },
    parties: {
      guest: { env: { ROLE: "lead" } },
      host: { replicas: 2 },
      mapper: { command: mapper.command, optional: true },
    },
  });
  expect((await h.client.groups.get("default")).used).toBe(1);
  other.open();
  await Promise.all([mapper.reached(), work.reached(3)]);
  for (let job = 0; job < 3; job++) work.open();
  const run = await h.ended(id);
  expect(run.status).toBe("succeeded");
  expect(run.attempts[0]?.jobs.at(-1)).toMatchObject({ party: "mapper", status: "cancelled" });
  expect([await logsOf(h, id), await logsOf(h, id, { party: "host", rank: 1 })]).toEqual([
    "guest 0/1 0 lead\n",
    "host 1/2 2 any\n",
  ]);
});

it("reaches the same result by looking at Batch when every event is lost", async () => {
  const h = await useLocal({ passEvent: () => false });
  await setGroup(h, "default", { parallel: 2 });
  const id = await h.submit({ parties: { guest: { shell: "exit 3" }, host: { command: h.gate().command } } });
  await h.until(async () => (await h.local.reconcile().then(() => h.run(id))).endedAt);
  expect(await h.run(id)).toMatchObject({ status: "failed", reason: "party guest: exit code 3", exitCode: 3 });
  await slotsFree(h);
});

it.each([
  [
    true,
    4,
    [
      ["failed", ["cancelled", "failed"]],
      ["succeeded", ["succeeded", "succeeded"]],
    ],
  ],
  [false, 3, [["succeeded", ["succeeded", "failed", "succeeded"]]]],
])(
  "with restartOnWorkerRestart %s, survives a lost worker without a retry",
  async (restartOnWorkerRestart, starts, attempts) => {
    const h = await useLocal();
    await setGroup(h, "default", { parallel: 2 });
    const gate = h.gate();
    const id = await h.submit({ restartOnWorkerRestart, parties: { worker: { command: gate.command, replicas: 2 } } });
    await gate.reached(2);
    await h.until(() => h.loseHost(({ env }) => env.RANK === "1") === 1);
    await gate.reached(starts);
    gate.open();
    gate.open();
    const run = await h.ended(id);
    expect(run.attempts.map(({ status, jobs }) => [status, jobs.map((job) => job.status)])).toEqual(attempts);
    expect(gate.pids()).toHaveLength(starts);
  },
);

const MEETING = `
  const net = require("node:net");
  const { RANK, WORLD_SIZE, MASTER_ADDR, MASTER_PORT, SLOTWISE_RUN_ID } = process.env;
  const heard = [];
  const join = () => net.connect(MASTER_PORT, MASTER_ADDR).on("error", () => setTimeout(join, 20)).end(SLOTWISE_RUN_ID + "/" + RANK);
  const hear = (word) => {
    if (heard.push(String(word)) < WORLD_SIZE - 1) return;
    console.log(MASTER_ADDR, MASTER_PORT, heard.sort().join());
    require("node:child_process").execSync(process.argv[1]);
    process.exit(0);
  };
  RANK === "0" ? net.createServer((peer) => peer.on("data", hear)).listen(MASTER_PORT, MASTER_ADDR) : join();
`;

it("lets the nodes of two runs at once meet at their own MASTER_ADDR and MASTER_PORT", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 2 });
  const gate = h.gate();
  const spec = { command: [process.execPath, "-e", MEETING, gate.shell], nodes: 3 };
  const ids = [await h.submit(spec), await h.submit(spec)];
  await gate.reached(2);
  gate.open();
  gate.open();
  const ports = new Set<string>();
  for (const id of ids) {
    expect(await h.ended(id)).toMatchObject({ status: "succeeded", exitCode: 0 });
    const [address, port = "", heard] = (await logsOf(h, id)).trim().split(" ");
    expect([address, heard]).toEqual(["127.0.0.1", `${id}/1,${id}/2`]);
    ports.add(port);
  }
  expect(ports.size).toBe(2);
});

it("notices a child node that dies, although Batch lets the job go on", async () => {
  const h = await useLocal();
  const id = await h.submit({ shell: `[ "$RANK" = 1 ] && exit 5; ${h.gate().shell}`, nodes: 2 });
  expect(await h.ended(id)).toMatchObject({ status: "failed", reason: "node 1: exit code 5", exitCode: 5 });
  expect(h.local.runner.liveJobs()).toEqual([]);
});

it("does not blame the children that Batch stops when the main node has finished", async () => {
  const h = await useLocal();
  const id = await h.submit({ shell: `[ "$RANK" = 0 ] && exit 0; ${h.gate().shell}`, nodes: 3 });
  expect((await h.ended(id)).status).toBe("succeeded");
});

it("starts all nodes again when one loses its host", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ shell: `[ "$SLOTWISE_ATTEMPT" = 2 ] && exit 0; ${gate.shell}`, nodes: 2 });
  await gate.reached(2);
  await h.until(() => h.loseHost(({ node }) => node === 1) === 1);
  expect((await h.ended(id)).attempts).toMatchObject([
    { reason: expect.stringContaining("node 1: its host was lost") },
    { status: "succeeded" },
  ]);
});

it("still gives each node's log of an attempt after an edit has taken the nodes away", async () => {
  const h = await useLocal();
  const id = await h.submit({ shell: `[ "$RANK" = 1 ] && echo "node 1" && exit 5; ${h.gate().shell}`, nodes: 2 });
  await h.ended(id);
  await h.client.runs.edit(id, { unset: ["nodes"] });
  expect(await h.call("getLogs", { params: { id }, query: { rank: 1 } })).toMatchObject({ text: "node 1\n" });
});
