import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { listHosted, newestHosted } from "../../../../shared/engine/hosting/live.ts";
import { OWN_ID } from "../../../../shared/ports/keys.ts";
import { Table } from "../../../../shared/ports/table.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { useLocal } from "../../../support/local.ts";
import { report } from "../../../support/reports.ts";
import { holding, logsOf, setGroup, slotsFree } from "../../../support/runs.ts";

/** A scheduler with a chosen place in the order, whose link can be cut and whose clock can be set forward. */
async function site(digit: string, options = {}) {
  const link = { isCut: false, skew: 0 };
  const wrap = (services) => ({
    ...services,
    peers: {
      ...services.peers,
      send: (...request) => (link.isCut ? Promise.reject(new Error("cut")) : services.peers.send(...request)),
    },
  });
  const h = await useLocal({ wrap, clock: { now: () => Date.now() + link.skew, sleep }, ...options });
  await new Table().put(foreground(h.services), OWN_ID, { id: digit.repeat(32) });
  return Object.assign(h, { link });
}

async function connect(from, name, to, user = {}) {
  const { token } = await to.call("addUser", { body: { name: "them", ...user } });
  const tokenFile = join(from.scratch, `${name}.token`);
  writeFileSync(tokenFile, token);
  await from.call("addPeer", { params: { name }, body: { url: to.local.url, tokenFile } });
}

/** `host` approves the task `part`, and pushes. */
async function partners(task, [homeId, hostId] = ["1", "2"], terms = {}) {
  const [home, host] = await Promise.all([site(homeId), site(hostId)]);
  await host.call("addTask", { body: { name: "part", ...(typeof task === "function" ? task(host) : task) } });
  await connect(home, "partner", host, { role: "peer", tasks: ["part"], group: "default", ...terms });
  await connect(host, "initiator", home, { role: "peer" });
  return { home, host };
}

const REMOTE = { at: "partner", task: "part" };
const whyOf = async (h, id) => (await h.client.runs.why(id)).why;

describe("a party at a peer", () => {
  it.each([
    ["after", ["1", "2"]],
    ["before", ["2", "1"]],
  ])("that comes %s home starts only with the others, and all know each other's ports", async (order, ids) => {
    const shell = 'echo "$SLOTWISE_PARTY $SLOTWISE_PARTY_GUEST_PORT $SLOTWISE_PARTY_HOST_PORT $SLOTWISE_PARAM_LR"';
    const { home, host } = await partners({ shell, params: { lr: "0" } }, ids, { mayRead: true });
    const busy = await holding(host, {});
    const parties = { guest: { shell }, host: { ...REMOTE, params: { lr: "{{param.lr}}" } } };
    const id = await home.submit({ parties, params: { lr: "1e-3" } });
    await home.until(async () =>
      (await whyOf(home, id)).includes("party host is queued at peer partner (run 2 there)"),
    );
    const { used } = await home.client.groups.get("default");
    expect([(await home.run(id)).status, used]).toEqual(order === "after" ? ["starting", 1] : ["waiting", 0]);
    expect(home.local.runner.liveJobs()).toEqual([]);

    busy.open();
    const { status, attempts } = await home.ended(id);
    expect([status, attempts.length]).toEqual(["succeeded", 1]);
    expect(attempts[0].jobs).toMatchObject([{ at: null }, { at: "partner", remoteId: "2", slots: [] }]);
    const guest = await logsOf(home, id);
    expect(guest).toMatch(/^guest \d+ \d+ 1e-3\n$/);
    expect(await logsOf(home, id, { party: "host" })).toBe(guest.replace("guest", "host"));
  });

  it("that is optional is known to the others too", async () => {
    const { home, host } = await partners({ command: ["true"] });
    await holding(host, {});
    const guest = { shell: 'echo "$SLOTWISE_PARTY_HOST_PORT"' };
    const id = await home.submit({ parties: { guest, host: { ...REMOTE, optional: true } } });
    expect((await home.ended(id)).status).toBe("succeeded");
    expect(await logsOf(home, id)).toMatch(/^\d+\n$/);
    expect((await host.ended("2")).status).toBe("cancelled");
  });

  it("fails the run and stops the rest, and its retry finds its checkpoint", async () => {
    const shell = 'cd "$SLOTWISE_OUTPUT_DIR"; [ -e mark ] || { touch mark; exit 3; }';
    const { home } = await partners({ shell });
    const gate = home.gate();
    const id = await home.submit({
      parties: { guest: { command: gate.command }, host: REMOTE },
      retries: 1,
      retryDelay: 0,
    });
    await home.until(async () => (await home.run(id)).attempts[1]?.jobs[1].status === "succeeded");
    gate.open();
    const { status, attempts } = await home.ended(id);
    expect([status, attempts[0].reason]).toEqual(["succeeded", "party host: exit code 3 (at peer partner)"]);
    await expect(logsOf(home, id, { party: "host" })).rejects.toThrow("peer partner refused");
  });

  it("is not taken for lost in a cut, frees the slots at home, and gets the cancel afterwards", async () => {
    const { home, host } = await partners((h) => ({ command: h.gate().command }));
    const gate = home.gate();
    const id = await home.submit({ parties: { guest: { command: gate.command }, host: REMOTE } });
    await Promise.all([gate.reached(), host.until(() => host.local.runner.liveJobs().length > 0)]);
    home.link.isCut = true;
    await home.client.runs.cancel(id);
    await slotsFree(home);
    home.link.skew = 3_600_000;
    await home.local.reconcile();
    expect(await whyOf(home, id)).toMatch(/is stopping .* holds no slot here; party host .* silent since .* \(cut\)/);
    expect((await host.run("1")).status).toBe("running");

    const tokenFile = join(home.scratch, "partner.token");
    const own = readFileSync(tokenFile);
    writeFileSync(tokenFile, (await host.call("addUser", { body: { name: "other" } })).token);
    home.link.isCut = false;
    await home.local.reconcile();
    expect(await whyOf(home, id)).toContain("now those of other there, not of them");

    writeFileSync(tokenFile, own);
    await home.local.reconcile();
    expect([(await host.ended("1")).status, (await home.ended(id)).status]).toEqual(["cancelled", "cancelled"]);
  });

  it("holds nothing on either side once a cut at the start has lasted", async () => {
    const { home, host } = await partners({ command: ["true"] });
    const busy = await holding(host, {});
    const id = await home.submit({ parties: { guest: { command: ["true"] }, host: REMOTE } });
    await home.until(async () => (await home.run(id)).attempts[0]?.jobs[1].remoteId);
    home.link.isCut = true;
    busy.open();
    await host.untilStatus("2", "starting");
    await home.local.reconcile();
    home.link.skew = host.link.skew = 200_000;
    await Promise.all([home.local.reconcile(), host.local.reconcile()]);
    await Promise.all([slotsFree(home), slotsFree(host)]);
    expect([(await home.run(id)).status, (await host.run("2")).reason]).toEqual([
      "waiting",
      expect.stringContaining("lease"),
    ]);

    home.link.isCut = false;
    home.link.skew = host.link.skew = 300_000;
    await home.local.reconcile();
    expect((await home.ended(id)).attempts).toMatchObject([{ requeued: true }, { status: "succeeded" }]);
  });

  it("does not keep the slots at home for good while its replacement is queued", async () => {
    const { home, host } = await partners((h) => ({ command: h.gate().command }));
    const id = await home.submit({ parties: { guest: { command: home.gate().command }, host: REMOTE } });
    await host.until(() => host.local.runner.liveJobs().length > 0);
    await host.submit({ command: host.gate().command, priority: 1 });
    await host.client.runs.requeue("1");
    await home.until(async () => (await whyOf(home, id)).includes("party host is queued at peer partner"));
    await setGroup(home, "default", { paused: true });

    home.link.skew = 301_000;
    await home.local.reconcile();
    await slotsFree(home);
    expect((await home.run(id)).attempts).toMatchObject([
      { requeued: true, reason: "peer partner lacks the slots to start party host again" },
    ]);
  });

  it("gives its peer's slot to a whole run that has the limit which it waits for", async () => {
    const { home, host } = await partners({ command: ["true"] }, ["2", "1"], { role: "member", tasks: null });
    await home.call("setLimit", { params: { name: "seats" }, body: { size: 1 } });
    const busy = await holding(host, {});
    const limits = { seats: 1 };
    const parted = await home.submit({ limits, parties: { guest: { command: ["true"] }, host: REMOTE } });
    await home.until(async () => (await whyOf(home, parted)).includes("(run 2 there)"));
    const whole = await home.submit({ limits, at: "partner", command: ["true"] });
    await home.until(async () => (await home.run(whole)).attempts[0]?.jobs[0].remoteId);
    busy.open();
    await home.untilStatus(parted, "queued");

    home.link.skew = 61_000;
    await home.local.reconcile();
    expect([(await home.ended(whole)).status, (await home.ended(parted)).status]).toEqual(["succeeded", "succeeded"]);
  });

  it("is refused where it makes no sense, here or by its peer", async () => {
    const { home } = await partners({ command: ["true"] });
    const submit = (host, more = {}) => home.submit({ parties: { guest: { command: ["true"] }, host, ...more } });
    await expect(submit({ ...REMOTE, at: "partnre" })).rejects.toThrow('Did you mean "partner"?');
    await expect(submit({ ...REMOTE, gpus: 1 })).rejects.toThrow("`gpus` is for the peer's task to say");
    await expect(submit({ at: "partner" })).rejects.toThrow("give the `task`");
    await expect(submit(REMOTE, { second: REMOTE })).rejects.toThrow("one party at most");
    const { status, reason } = await home.ended(await submit({ ...REMOTE, task: "other" }));
    expect([status, reason]).toEqual(["failed", expect.stringContaining("peer partner refused it")]);
  });
});

describe("a whole run at a peer", () => {
  async function pair() {
    const [home, cloud] = await Promise.all([site("1"), site("2", { gpus: "0:24GB:l4,1:24GB:l4" })]);
    await connect(home, "cloud", cloud);
    await connect(cloud, "home", home, { role: "peer" });
    return { home, cloud };
  }

  it("needs no slot at home, is retried there, and keeps its id, log, outputs and cost here", async () => {
    const { home, cloud } = await pair();
    await cloud.call("setPolicy", { body: { gpuPrices: { l4: 2 } } });
    await setGroup(home, "default", { env: { TEAM: "vision" } });
    await holding(home, {});
    await home.submit({ command: ["true"], count: 20 });
    const shell = 'cd "$SLOTWISE_OUTPUT_DIR"; echo "$TEAM"; sleep 0.02; [ -e mark ] || { touch mark; exit 1; }';
    const id = await home.submit({ at: "cloud", shell, gpus: 1, retries: 1, retryDelay: 0 });
    const next = await home.submit({ at: "cloud", shell: "exit 4", after: id, retries: 1, retryDelay: 0 });

    expect((await home.ended(id)).attempts).toMatchObject([{ status: "succeeded", slots: [] }]);
    expect(await home.ended(next)).toMatchObject({ status: "failed", exitCode: 4, attempts: [{ number: 1 }] });
    expect(await logsOf(home, id)).toMatch(/^vision\n(.*\n)?vision\n$/);
    expect(await home.run(id)).toMatchObject({ output: "peer:cloud", outputDir: null });
    const { variables } = await home.call("getEnvironment", { query: { run: id } });
    expect(variables.map(({ name }) => name)).toEqual(["TEAM"]);
    expect(await home.client.outputs.list(id)).toMatchObject([{ path: "mark" }]);
    const spent = async (h) =>
      (await h.call("getUsageReport", { query: { since: "2020-01-01", by: "gpu-type" } })).rows[0];
    const there = await spent(cloud);
    expect(await spent(home)).toEqual({
      gpuType: "l4",
      gpuHours: expect.closeTo(there.gpuHours, 9),
      usd: expect.closeTo(there.usd, 9),
    });
  });

  it("overflows with its code, each member once, while a run of this machine's files stays", async () => {
    const { home, cloud } = await pair();
    const [code, marks] = [join(home.scratch, "code"), join(home.scratch, "marks")];
    mkdirSync(code);
    writeFileSync(join(code, "note"), "travelled");
    const { sha256: upload } = await home.client.upload(code);
    await setGroup(home, "default", { overflow: ["cloud"], overflowAfter: "0.3s" });
    const uploads = vi.spyOn(home.services.peers, "sendArchive");
    const busy = await holding(home, {});
    const stays = await home.submit({ command: ["true"], caller: { cwd: code } });
    const shell = `echo "$SLOTWISE_INDEX" >>${marks}; cp note "$SLOTWISE_OUTPUT_DIR"`;
    const sweep = await home.submit({ upload, shell, count: 3 });

    expect((await home.ended(sweep)).status).toBe("succeeded");
    expect(readFileSync(marks, "utf8").split("\n").sort()).toEqual(["", "0", "1", "2"]);
    expect(await cloud.client.runs.list({ status: ["succeeded"] })).toHaveLength(3);
    expect(await home.client.runs.spec(`${sweep}.1`)).toEqual({ upload, shell, index: 1 });
    const copy = join(home.scratch, "copy");
    await home.client.outputs.get(sweep, copy);
    expect(readdirSync(copy).map((index) => readFileSync(join(copy, index, "note"), "utf8"))).toEqual(
      Array(3).fill("travelled"),
    );
    expect(await whyOf(home, stays)).toContain("it does not overflow, because it runs in a folder of this machine");
    expect(uploads).toHaveBeenCalledTimes(1);
    await home.call("removePeer", { params: { name: "cloud" } });
    expect((await home.client.outputs.get(sweep, copy)).failed).toEqual(
      Array(3).fill(expect.objectContaining({ reason: expect.stringContaining("has been removed") })),
    );
    busy.open();
    expect((await home.ended(stays)).attempts[0].jobs).toMatchObject([{ at: null }]);
  });

  it("stays at home if the peer cannot satisfy it, and says so", async () => {
    const [home, small] = await Promise.all([site("1", { gpus: "0:80GB" }), site("2")]);
    await connect(home, "small", small);
    await expect(setGroup(home, "default", { overflow: ["large"] })).rejects.toThrow("unknown peer");
    await setGroup(home, "default", { overflow: ["small"], overflowAfter: 0 });
    await holding(home, { gpus: 1 });
    const id = await home.submit({ command: ["true"], gpus: 1 });
    await home.until(async () => /peer small refused it: .*has no GPUs/.test(await whyOf(home, id)));
    expect(await home.run(id)).toMatchObject({ status: "queued", attempts: [] });
  });
});

it("strikes off a hosted run that a crash left listed and never stored", async () => {
  const host = await site("1");
  const ports = foreground(host.services);
  await listHosted(ports, { user: "them", isNamed: true, hosted: {} }, "7");
  await host.local.reconcile();
  expect(await newestHosted(ports, "them")).toBe(7);
  host.link.skew = 2 * 3_600_000;
  await host.local.reconcile();
  expect(await newestHosted(ports, "them")).toBe(0);
});

describe("what a job at a peer reports", () => {
  it("comes home from a whole run, and can have it pruned there", async () => {
    const [home, host] = await Promise.all([site("1"), site("2")]);
    await connect(home, "cloud", host);
    await connect(host, "initiator", home, { role: "peer" });
    const shell = `echo "@slotwise {\\"step\\": 1, \\"acc\\": $SLOTWISE_PARAM_ACC}"
      [ $SLOTWISE_INDEX = 0 ] || sleep 600; ${report({ step: 2, acc: 0.95, loss: "NaN", model: "b.pt" })}`;
    const search = { sweep: { acc: ["0.9", "0.1"] }, goal: "max:acc", prune: true, maxConcurrent: 1 };
    const id = await home.submit({ at: "cloud", shell, ...search });
    expect(await home.ended(id)).toMatchObject({
      status: "succeeded",
      pruned: 1,
      best: { id: `${id}.0`, value: 0.95 },
    });
    expect(await home.run(`${id}.0`)).toMatchObject({ step: 2, results: { acc: 0.95, loss: "NaN", model: "b.pt" } });
    const [series] = await home.client.runs.series(`${id}.0`, { name: "acc" });
    expect(series?.points).toEqual([
      [1, 0.9],
      [2, 0.95],
    ]);
    await slotsFree(host);
  });

  it("stays at the host of a party", async () => {
    const { home, host } = await partners({ shell: report({ patients: 12 }) }, undefined, { mayRead: true });
    const id = await home.submit({ parties: { host: REMOTE } });
    const { results, attempts } = await home.ended(id);
    expect([results, (await host.run(attempts[0].jobs[0].remoteId)).results]).toEqual([{}, { patients: 12 }]);
  });
});

it("gives steps at a peer the values of earlier steps, filled once", async () => {
  const [home, host] = await Promise.all([site("1"), site("2")]);
  await host.call("addTask", { body: { name: "part", command: ["echo", "{{param.from}}"], params: { from: "" } } });
  await connect(home, "partner", host);
  const value = "{{steps.a.results.model}}";
  const id = await home.submit({
    steps: {
      a: { shell: report({ model: "{{index}}.pt" }) },
      whole: { after: ["a"], at: "partner", when: true, always: true, command: ["echo", value, "{{index}}"] },
      party: { after: ["a"], parties: { host: { ...REMOTE, params: { from: value } } } },
    },
  });
  expect((await home.ended(id)).status).toBe("succeeded");
  expect(await logsOf(home, `${id}.whole`)).toBe("{{index}}.pt 0\n");
  expect(await logsOf(home, `${id}.party`, { party: "host" })).toBe("{{index}}.pt\n");
});
