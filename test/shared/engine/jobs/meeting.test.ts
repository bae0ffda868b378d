import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { endpointFor } from "../../../../shared/engine/jobs/meeting.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting } from "../../../support/faults.ts";
import { type Harness, temporaryFolder, useLocal } from "../../../support/local.ts";
import { logsOf, setGroup } from "../../../support/runs.ts";

const SHOW = "env | grep ^SLOTWISE_PARTY_ | cut -c16- | sort";
const onAws = (settings = {}) =>
  useLocal({ wrap: intercepting({}, { hostProcesses: false, advertise: undefined, ...settings }) });

async function seenBy(h: Harness, id: string, party: string, rank = 0): Promise<Record<string, string>> {
  const lines = (await logsOf(h, id, { party, rank })).split("\n").filter((line) => line.includes("="));
  return Object.fromEntries(lines.map((line) => line.split("=")));
}

async function listed(h: Harness, run: string): Promise<Record<string, string>> {
  const { variables } = await h.call("getEnvironment", { query: { run } });
  const ofParties = variables.filter(({ name }) => name.startsWith("SLOTWISE_PARTY_"));
  return Object.fromEntries(ofParties.map(({ name, value }) => [name.slice("SLOTWISE_PARTY_".length), value]));
}

/** A PATH on which `hostname -i` answers as a host on AWS would. */
function hostAt(addresses: string): { PATH: string } {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "hostname"), `#!/bin/sh\necho ${addresses}\n`, { mode: 0o755 });
  return { PATH: `${folder}:/usr/bin:/bin` };
}

it("tells all jobs the same endpoints, lists them, and gives namesakes none", async () => {
  const h = await useLocal();
  await setGroup(h, "default", { parallel: 5 });
  const parties = { "the-guest": {}, host: { replicas: 2 }, "a-b": {}, A_b: {} };
  const id = await h.submit({ shell: SHOW, parties });
  expect((await h.ended(id)).status).toBe("succeeded");
  const seen = await seenBy(h, id, "the-guest");
  const port = expect.stringMatching(/^1[5-9]\d{3}$/);
  expect(seen).toEqual({ THE_GUEST_ADDR: "127.0.0.1", THE_GUEST_PORT: port, HOST_ADDR: "127.0.0.1", HOST_PORT: port });
  expect(seen.HOST_PORT).not.toBe(seen.THE_GUEST_PORT);
  expect([await seenBy(h, id, "host", 1), await listed(h, id)]).toEqual([seen, seen]);
  await expect(h.submit({ shell: SHOW, parties, rendezvous: true })).rejects.toThrow(
    "would both become SLOTWISE_PARTY_A_B_ADDR",
  );
});

it("hands out no port of a live party, even after a restart, nor one on which a program listens", async () => {
  const h = await useLocal();
  const gate = h.gate();
  const id = await h.submit({ parties: { only: { command: gate.command } } });
  await gate.reached();
  const port = Number((await listed(h, id)).ONLY_PORT);
  const granted = async (asked: number) => (await endpointFor(foreground(h.services), asked)).port === asked;
  await h.restart();
  expect([await granted(port), await granted(22)]).toEqual([false, false]);

  gate.open();
  await h.ended(id);
  const program = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void program.close());
  await once(program, "listening");
  expect(await granted(port)).toBe(false);
  await once(program.close(), "close");
  expect([await granted(port), await granted(port)]).toEqual([true, false]);
});

it("on AWS has a rendezvous in each attempt, with no wait for an optional party", async () => {
  const h = await onAws();
  await setGroup(h, "default", { parallel: 4 });
  const id = await h.submit({
    shell: `${SHOW}; echo "f=$f"`,
    rendezvous: true,
    env: { f: "mine" },
    parties: {
      guest: { env: hostAt("fe80::1 169.254.172.2 10.0.1.5 172.17.0.1") },
      "big-host": { env: hostAt("10.0.2.6"), replicas: 2 },
      extra: { optional: true, command: h.gate().command },
    },
  });
  expect(await h.ended(id)).toMatchObject({ status: "succeeded", spec: { restartOnWorkerRestart: true } });
  const ports = await listed(h, id);
  expect(Object.keys(ports).sort()).toEqual(["BIG_HOST_PORT", "EXTRA_PORT", "GUEST_PORT"]);
  const all = { ...ports, GUEST_ADDR: "10.0.1.5", BIG_HOST_ADDR: "10.0.2.6", f: "mine" };
  expect([await seenBy(h, id, "guest"), await seenBy(h, id, "big-host", 1)]).toEqual([all, all]);

  await h.call("editEnvironment", { body: { run: id, party: "guest", set: hostAt("127.0.0.1") } });
  await h.client.runs.rerun(id, { force: true });
  expect(await h.untilStatus(id, "failed")).toMatchObject({ exitCode: 122 });
  expect(await logsOf(h, id, { party: "guest" })).toContain("hostname -i must give this host an IPv4 address");
  expect(await seenBy(h, id, "big-host")).toEqual({});
});

it("on AWS starts a run that has no room for its ports, unless it asks for a rendezvous", async () => {
  const h = await onAws();
  await setGroup(h, "default", { parallel: 8 });
  const parties = Object.fromEntries([..."abcdefgh"].map((letter) => [letter.repeat(64), {}]));
  const spec = { shell: SHOW, env: { LONG: "x".repeat(6_400) }, parties };
  const id = await h.submit(spec);
  expect([(await h.ended(id)).status, await listed(h, id)]).toEqual(["succeeded", {}]);
  await expect(h.submit({ ...spec, rendezvous: true })).rejects.toThrow("Batch's size limit");
});

it("refuses a rendezvous where a deployment has no output folders", async () => {
  const h = await onAws({ outputs: undefined });
  await expect(h.submit({ shell: SHOW, parties: { a: {} }, rendezvous: true })).rejects.toThrow("outputFileSystem");
});

it("on AWS gives the advertised address, unless the parties find each other by a rendezvous", async () => {
  const h = await onAws({ advertise: "relay.example.com" });
  const spec = { shell: SHOW, env: hostAt("10.0.1.5"), parties: { a: {} } };
  const [plain, met] = [await h.submit(spec), await h.submit({ ...spec, rendezvous: true })];
  await Promise.all([plain, met].map(h.ended));
  expect([(await seenBy(h, plain, "a")).A_ADDR, (await seenBy(h, met, "a")).A_ADDR]).toEqual([
    "relay.example.com",
    "10.0.1.5",
  ]);
  expect(await listed(h, met)).not.toHaveProperty("A_ADDR");
});
