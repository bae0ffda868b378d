import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { gatewayEvent } from "../../../../local/gateway.ts";
import { bounds } from "../../../../shared/contract/bounds.ts";
import { REVOKED_PROBLEM } from "../../../../shared/contract/schema/peer.ts";
import { DAY, HOUR, SECOND } from "../../../../shared/contract/units.ts";
import { peerKey } from "../../../../shared/ports/keys.ts";
import { peerDirectory } from "../../../../shared/ports/peers/directory.ts";
import { reportOf } from "../../../../shared/rules/hosting/view.ts";
import { amountOf } from "../../../../shared/rules/money/charge.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting, signal } from "../../../support/faults.ts";
import { type HarnessOptions, useLocal } from "../../../support/local.ts";
import { holding, logsOf, setGroup, slotsFree } from "../../../support/runs.ts";
import { HELD, outcomeOf, useTeam } from "./team.ts";

const FROM = "a".repeat(32);
const ASK = { from: FROM, run: "7", lease: 60 };
const PARTY = { name: "host", task: "train", timeout: 3_600 };

/** A host whose user `partner` may start the task `train` in the group `shared`, which has two slots. */
async function useHost(options: HarnessOptions = {}) {
  const team = await useTeam(options);
  const { h, add, alice } = team;
  await setGroup(h, "shared", { parallel: 2 });
  const save = (spec: object, name = "train") => h.call("addTask", { body: { name, ...spec } });
  await save({ command: ["true"] });
  const asInitiator = ({ call, token }: typeof alice) => {
    const reserve = (key: string, body: object) =>
      call("reserveHosted", { params: { key }, body: { ...ASK, ...body } });
    const pull = async (key: string) => (await call("pullHosted", { body: { keys: [key] } })).jobs[0];
    const start = (key: string, parties = {}) => call("startHosted", { params: { key }, body: { parties } });
    const until = (key: string, phase: string) => h.until(() => pull(key).then((job) => job.phase === phase && job));
    return {
      call,
      reserve,
      pull,
      start,
      until,
      party: (key: string, party: object = {}) => reserve(key, { party: { ...PARTY, ...party } }),
      whole: (key: string, spec: object, rest: object = {}) => reserve(key, { whole: { spec, env: {} }, ...rest }),
      stop: (key: string, reason = "") => call("stopHosted", { params: { key }, body: { reason } }),
      finish: (key: string) => start(key).then(() => until(key, "ended")),
      /** The status and the problem's type. */
      async greeted() {
        const response = await fetch(`${h.local.url}/v1/hosted`, { headers: { authorization: `Bearer ${token}` } });
        return [response.status, (await response.json()).type];
      },
    };
  };
  const partner = asInitiator(await add("partner", { role: "peer", tasks: ["train"], group: "shared" }));
  const runs = async () => (await h.call("listRuns", { query: {} })).runs;
  return { ...team, save, runs, asInitiator, partner, member: asInitiator(alice) };
}

describe("a hosted party", () => {
  it("holds its slot until it is started, and then runs once with what it was told", async () => {
    const { h, save, audit, partner } = await useHost();
    await setGroup(h, "shared", { users: ["bob"] });
    const shell = `echo "$1 $SLOTWISE_PARTY $RANK/$WORLD_SIZE $SLOTWISE_PARTY_GUEST_ADDR $SLOTWISE_PARTY_HOST_PORT"`;
    await save({ command: ["sh", "-c", shell, "sh", "{{param.rounds}}"], params: { rounds: 1 }, timeout: 600 });
    expect(await partner.call("greet")).toMatchObject({ user: "partner", role: "peer", tasks: ["train"] });
    expect([(await partner.start("j")).phase, (await partner.stop("j")).phase]).toEqual(["unknown", "unknown"]);

    const params = { rounds: "$(id) {{slot}}" };
    const both = await Promise.all([partner.party("j", { params }), partner.party("j", { params, timeout: 9_000 })]);
    const { id, endpoint, ...reserved } = await partner.party("j", { params });
    expect([reserved.phase, reserved.isStarted, ...both.map((job) => job.id)]).toEqual(["reserved", false, id, id]);
    await h.local.idle();
    expect((await h.call("getGroup", { params: { name: "shared" } })).used).toBe(1);
    expect((await h.run(id)).attempts[0].jobs[0].jobId).toBeNull();

    await partner.start("j", { guest: { address: "guest.example", port: 15_001 } });
    const ended = await partner.until("j", "ended");
    expect(ended).toMatchObject({ isStarted: true, ending: { status: "succeeded" }, usage: [{ gpus: 0 }] });
    expect(await logsOf(h, id)).toBe(`$(id) {{slot}} host 0/1 guest.example ${endpoint.port}\n`);
    for (const late of [partner.party("j"), partner.start("j"), partner.stop("j")])
      expect(await late).toMatchObject({ id, ending: { status: "succeeded" } });
    expect(await h.run(id)).toMatchObject({ user: "partner", group: "shared", spec: { timeout: 600 }, attempts: [{}] });
    const actions = (await audit({ user: "partner" })).map(({ action }) => action);
    expect(actions).toEqual(["start", "submit"]);
  });

  it("is refused anything but an approved task and its parameters, and told nothing of the host", async () => {
    const { h, save, set, runs, partner, member } = await useHost();
    await save({ command: ["true"] }, "private");
    await save({ command: ["true"], count: 2 }, "many");
    const { warnings } = await set("partner", { tasks: ["train", "many", "missing"] });
    expect(warnings).toEqual([expect.stringContaining("cannot be a party"), expect.stringContaining("no task")]);
    const own = (await partner.call("greet")).id;
    const refusals: [Promise<unknown>, RegExp][] = [
      [partner.party("j", { task: "private" }), /^403 unknown approved task "private"/],
      [partner.party("j", { task: "t-1" }), /^403/],
      [partner.party("j", { task: "many" }), /^400 .*`count`, so it cannot be a party/],
      [partner.party("j", { task: "missing" }), /^400 task "missing" cannot run here(?!.*private)/],
      [partner.party("j", { params: { lr: 1 } }), /^400 .*unknown parameter "lr"/],
      [partner.whole("j", { command: ["id"] }), /^403 .*needs the role member/],
      [partner.reserve("j", {}), /^400 give either/],
      [partner.reserve("j", { party: PARTY, from: own }), /own peer/],
      ...[{ count: 2 }, { at: "x" }, { after: ["1"] }, { task: "train" }, { caller: {} }, { parties: { a: {} } }].map(
        (field): [Promise<unknown>, RegExp] => [
          member.whole("j", { command: ["true"], ...field }),
          /^400 .*cannot have/,
        ],
      ),
      [set("alice", { tasks: ["train"] }), /^400 .*only for the role peer/],
      [set("partner", { group: null }), /^400 .*need a group/],
    ];
    const outcomes = await Promise.all(refusals.map(([request]) => outcomeOf(request)));
    expect(outcomes).toEqual(refusals.map(([, message]) => expect.stringMatching(message)));
    expect(await runs()).toEqual([]);
    expect(h.lines.some(({ message }) => /refused to partner.*private/.test(message))).toBe(true);

    await partner.reserve("j", { party: { ...PARTY, command: ["id"], priority: 9 } });
    expect((await h.run("1")).spec).toMatchObject({ command: ["true"], priority: 0, timeout: 3_600 });
    expect([(await member.pull("j")).phase, (await member.stop("j")).phase]).toEqual(["unknown", "unknown"]);
    expect(await outcomeOf(partner.reserve("j", { party: PARTY, run: "8" }))).toMatch(/^409/);
    expect(await outcomeOf(partner.call("readHostedLog", { params: { key: "j" }, query: {} }))).toMatch(
      /^403 .*may-read/,
    );
    expect(await outcomeOf(partner.call("listHostedOutputs", { params: { key: "j" }, query: {} }))).toMatch(/^403/);

    await save({ command: ["/srv/hidden/train"], retries: 2 });
    await partner.party("k");
    expect((await partner.finish("k")).ending).toEqual({ status: "failed", exitCode: 127, reason: "exit code 127" });
    expect(await h.run("2")).toMatchObject({ reason: expect.stringContaining("/srv/hidden"), attempts: [{}] });
  });

  it("never starts once its lease has run out, it was stopped, or its task was withdrawn", async () => {
    const { h, world, set, partner } = await useHost();
    for (const key of ["lapses", "renewed", "stopped"]) await partner.party(key);
    expect((await partner.stop("stopped", "\x1b[2Jno\nmore")).ending.reason).toBe("its initiator stopped it: no more");
    world.skew += 40 * SECOND;
    await partner.party("renewed");
    world.skew += 40 * SECOND;
    expect((await partner.start("lapses")).ending).toMatchObject({ status: "cancelled", cause: "lapsed" });
    for (const key of ["lapses", "stopped"])
      expect([(await partner.party(key)).phase, (await partner.start(key)).isStarted]).toEqual(["ended", false]);
    expect((await partner.pull("renewed")).phase).toBe("reserved");

    await set("partner", { tasks: null });
    expect((await partner.start("renewed")).ending.reason).toMatch(/no longer approved/);
    expect(await outcomeOf(partner.party("new"))).toMatch(/^403/);
    await slotsFree(h, "shared");
    expect(h.lines.filter(({ fields }) => fields?.status === "running")).toEqual([]);
  });

  it("is the host's to stop but not to run again, and its end outlasts it", async () => {
    const { h, world, save, runs, partner } = await useHost();
    const gate = h.gate();
    await save({ command: gate.command });
    const { id } = await partner.party("j");
    await partner.party("k");
    const { id: queued } = await partner.party("q");
    for (const set of [{ retries: 1 }, { at: "other" }, { parties: { a: {} } }])
      expect(await outcomeOf(h.call("editRun", { params: { id: queued }, body: { set } }))).toMatch(/^400 .*a peer's/);
    await h.call("cancelRun", { params: { id: queued } });
    expect((await partner.pull("q")).ending).toEqual({ status: "cancelled", reason: "it was cancelled at its host" });

    await Promise.all([partner.start("j"), partner.start("k"), gate.reached(2)]);
    await h.call("requeueRun", { params: { id } });
    h.loseHost(({ runId }) => runId !== id);
    for (const key of ["j", "k"])
      expect((await partner.until(key, "ended")).ending).toMatchObject({ status: "failed", cause: "lost-host" });
    expect(await outcomeOf(h.call("rerunRun", { params: { id }, body: { force: true } }))).toMatch(/^409 .*initiator/);
    expect((await h.call("changeRuns", { body: { action: "rerun", group: "shared" } })).changed).toBe(0);

    await h.local.idle();
    const { now, ...before } = await partner.pull("j");
    await h.call("changeRuns", { body: { action: "clean", group: "shared" } });
    world.skew += (bounds.hostedEndingDays - 1) * DAY;
    await h.local.reconcile();
    expect(await partner.party("j")).toMatchObject(before);
    expect([await runs(), gate.pids().length]).toEqual([[], 2]);
    world.skew += 2 * DAY;
    await h.local.reconcile();
    expect((await partner.start("j")).phase).toBe("unknown");
  });

  it("counts against a bound while it is live", async () => {
    const { partner } = await useHost();
    const { hostedRunsPerPeer } = bounds;
    Object.assign(bounds, { hostedRunsPerPeer: 1 });
    try {
      await partner.party("j");
      expect((await partner.party("k")).phase).toBe("no-room");
      await partner.party("j");
      await partner.stop("j");
      expect((await partner.party("k")).phase).toBe("reserved");
    } finally {
      Object.assign(bounds, { hostedRunsPerPeer });
    }
  });
});

describe("a hosted whole run", () => {
  it("is retried in one folder, with one log, and what it brought lies under the host's variables", async () => {
    const { h, set, member } = await useHost();
    await set("alice", { group: "shared" });
    await setGroup(h, "shared", { env: { B: "host" } });
    const shell = `echo "$A $B $SLOTWISE_SEED" | tee -a "$SLOTWISE_OUTPUT_DIR/seen"; [ "$SLOTWISE_ATTEMPT" = 3 ]`;
    const env = { A: "home-{{index}}", B: "home" };
    const whole = { spec: { shell, group: "theirs", retries: 2, retryDelay: 0 }, env, index: 4, seed: 104 };
    await member.reserve("j", { whole });
    const read = (query: object) => member.call("readHostedLog", { params: { key: "j" }, query });
    expect(await read({})).toMatchObject({ text: "", more: false });
    expect(await member.finish("j")).toMatchObject({ ending: { status: "succeeded" }, usage: [{}, {}, {}] });

    const line = "home-4 host 104\n";
    let [forward, backward] = ["", ""];
    let page: any = { more: true };
    for (; page.more; forward += page.text) page = await read({ token: page.token });
    expect(await read({ token: page.token })).toMatchObject({ text: "", more: false });
    page = {};
    do {
      page = await read({ lines: 2, token: page.earlier });
      backward = page.text + backward;
    } while (page.earlier);
    expect([forward, backward]).toEqual([line.repeat(3), line.repeat(3)]);
    expect(await outcomeOf(read({ token: "other" }))).toMatch(/^400 token/);

    const again = { spec: { shell: `echo again >>"$SLOTWISE_OUTPUT_DIR/seen"` }, env: {} };
    const { id } = await member.reserve("k", { whole: again, continues: "j" });
    await member.reserve("other", { whole: again, continues: "j", run: "8" });
    await Promise.all([member.finish("k"), member.finish("other")]);
    const query = { path: "seen" };
    const pieces = [
      await member.call("readHostedOutput", { params: { key: "k" }, query }),
      await h.call("readOutput", { params: { id }, query }),
    ];
    for (const { data } of pieces) expect(atob(data)).toBe(`${line.repeat(3)}again\n`);
    const { entries } = await member.call("listHostedOutputs", { params: { key: "other" }, query: {} });
    expect(entries).toMatchObject([{ path: "seen", bytes: 6 }]);
  });

  it("reports the whole usage of more attempts than an answer has room for", () => {
    const attempts = Array.from({ length: 150 }, (_, n) => {
      const copies = [{ startedAt: n * DAY, endedAt: n * DAY + HOUR }];
      const rates = [n % 3 ? { gpus: 1, gpuType: "L4", usdPerHour: 1 } : { gpus: 2, gpuType: "H100", usdPerHour: 10 }];
      return { number: n + 1, grantedAt: 0, endedAt: 0, jobs: [{ copies, rates }] };
    });
    const { usage } = reportOf({ id: "1", status: "queued", given: {}, attempts }, attempts, {}, 0);
    expect(usage.map((stint) => [stint.gpuType, amountOf([stint])])).toEqual([
      ["H100", { gpuHours: expect.closeTo(100), usd: expect.closeTo(500) }],
      ["L4", { gpuHours: expect.closeTo(100), usd: expect.closeTo(100) }],
    ]);
  });

  it("is stored only with its upload, and if asked only where it passes nobody", async () => {
    const { h, runs, member } = await useHost();
    const spec = { command: ["true"], group: "shared", priority: 9 };
    const ifRoom = async (key: string, more = {}) =>
      (await member.whole(key, { ...spec, ...more }, { ifRoom: true })).phase;
    expect(await ifRoom("j", { upload: createHash("sha256").digest("hex") })).toBe("needs-upload");
    const { id: running } = await holding(h, { group: "shared", timeout: 60, preemptible: true });
    expect(await ifRoom("j", { slots: 2 })).toBe("no-room");
    const wide = await h.submit({ command: ["true"], group: "shared", slots: 2, priority: -1 });
    expect([await ifRoom("j"), (await runs()).length, (await h.run(running)).status]).toEqual([
      "no-room",
      2,
      "running",
    ]);
    await h.call("cancelRun", { params: { id: wide } });
    expect([await ifRoom("j"), await ifRoom("k"), await ifRoom("j")]).toEqual(["reserved", "no-room", "reserved"]);
    expect(await ifRoom("l", { group: "unknown-here" })).toBe("reserved");
  });
});

describe("revocation", () => {
  it.each([
    ["removeUser", undefined],
    ["rotateToken", undefined],
    ["setUser", { role: "viewer" }],
  ])("by %s is told only when the jobs have ended", async (route, body) => {
    const { h, alice, member, partner, asInitiator } = await useHost({ graceSeconds: 60 });
    const gate = h.gate();
    const { id } = await member.whole("j", { shell: `trap '' TERM; ${gate.shell}` });
    await Promise.all([member.whole("k", { command: ["true"] }), member.start("j"), gate.reached()]);
    const own = await alice.submit();
    await partner.party("j");

    const { warnings } = await h.call(route, { params: { name: "alice" }, body });
    expect(warnings).toEqual(["this cancels 2 runs that the scheduler of alice sent here"]);
    expect(await member.greeted()).toEqual([401, "about:blank"]);
    gate.open();
    expect((await h.ended(id)).status).toBe("cancelled");
    expect(await member.greeted()).toEqual([401, REVOKED_PROBLEM]);
    expect(await asInitiator({ ...alice, token: "guess" }).greeted()).toEqual([401, "about:blank"]);
    expect([(await h.run(own)).status, (await partner.pull("j")).phase]).toEqual(["held", "reserved"]);
  });

  it("reaches more runs than one request may change", async () => {
    const { h, runs, member } = await useHost();
    for (let n = 0; n < 70; n++) await member.whole(`j${n}`, HELD);
    const { warnings } = await h.call("removeUser", { params: { name: "alice" } });
    await h.local.idle();
    const statuses = new Set((await runs()).map(({ status }) => status));
    expect([warnings, statuses]).toEqual([[expect.stringContaining("70 runs")], new Set(["cancelled"])]);
  });

  it("follows from an apply file too, as do a peer's terms", async () => {
    const { h, member, partner } = await useHost();
    await member.whole("j", { command: ["true"] });
    const body = {
      groups: { spare: { parallel: 1 } },
      tasks: { next: { command: ["true"] } },
      users: { alice: { role: "viewer" }, partner: { tasks: ["next"], group: "spare", mayRead: true } },
    };
    const { warnings } = await h.call("apply", { body, query: {} });
    expect(warnings).toEqual([expect.stringMatching(/^users.alice: this cancels 1 run /)]);
    expect([(await h.run("1")).status, await member.greeted()]).toEqual(["cancelled", [401, REVOKED_PROBLEM]]);
    expect((await h.run((await partner.party("j", { task: "next" })).id)).group).toBe("spare");
    expect(await partner.call("readHostedLog", { params: { key: "j" }, query: {} })).toMatchObject({ text: "" });
    expect(await outcomeOf(h.call("apply", { body: { users: { bob: { tasks: ["next"] } } }, query: {} }))).toMatch(
      /^400 users: bob: tasks/,
    );
  });

  it("is finished by the reconciler if it is cut short, and spares what a new token has started", async () => {
    let isBroken = false;
    const failing = (store) =>
      new Proxy(store, {
        get:
          (target, method: string) =>
          (table, pk, ...rest) =>
            isBroken && pk === "hosted" ? Promise.reject(new Error("gone")) : target[method](table, pk, ...rest),
      });
    const wrap = (services) => ({ ...services, store: failing(services.store) });
    const { h, holding, partner, asInitiator } = await useHost({ store: "sqlite", wrap });
    await partner.party("j");
    isBroken = true;
    expect(await outcomeOf(partner.party("k"))).toBe("500 the host met a fault, which is in its log");
    const { token } = await h.call("rotateToken", { params: { name: "partner" } });
    isBroken = false;
    const renewed = asInitiator(holding(token));
    expect((await renewed.pull("j")).phase).toBe("reserved");
    await h.local.reconcile();
    expect((await renewed.pull("j")).ending.reason).toMatch(/revoked/);
    await renewed.party("k");
    expect([await partner.greeted(), (await renewed.pull("k")).phase]).toEqual([[401, REVOKED_PROBLEM], "reserved"]);
  });

  it("goes by the role on AWS, which does not go on under a wider pattern", async () => {
    const h = await useLocal({ wrap: intercepting({}, { hostProcesses: false, advertise: undefined }) });
    const as = async (role: string, method: string, path: string, body = {}) => {
      const event = gatewayEvent({ method, url: `/v1${path}`, headers: {}, body: Buffer.from(JSON.stringify(body)) });
      const authorizer = { iam: { userArn: `arn:aws:sts::123456789012:assumed-role/${role}/s` } };
      const reply = await h.handlers.api({ ...event, requestContext: { ...event.requestContext, authorizer } });
      return JSON.parse(reply.body);
    };
    const add = (name: string, fields: object) =>
      as("ada", "POST", "/users", { name, iam: `arn:aws:iam::123456789012:role/${name}`, ...fields });
    await add("ada", { role: "admin" });
    await as("ada", "POST", "/tasks", { name: "train", command: ["true"] });
    const terms = { role: "peer", tasks: ["train"], group: "default" };
    await add("partner", terms);
    const { id, endpoint } = await as("partner", "PUT", "/hosted/j", { ...ASK, party: PARTY });
    expect(endpoint).toEqual({ port: expect.any(Number) });

    await as("ada", "DELETE", "/users/partner");
    expect((await as("ada", "GET", `/runs/${id}`)).status).toBe("cancelled");
    expect(await as("stranger", "GET", "/hosted")).toMatchObject({ status: 403, type: "about:blank" });
    expect(await as("partner", "GET", "/hosted")).toMatchObject({ status: 403, type: REVOKED_PROBLEM });
    await add("everyone", { iam: "arn:*" });
    expect(await as("partner", "GET", "/hosted")).toMatchObject({ type: REVOKED_PROBLEM });
    await add("partner", terms);
    expect(await as("partner", "GET", "/hosted")).toMatchObject({ user: "partner" });
  });
});

describe("pushes", () => {
  it("go to an initiator that is a peer here, and one that hangs holds nothing up", async () => {
    const pushes: unknown[] = [];
    const answered = signal();
    const send = async ({ url }, { path, body }) => {
      pushes.push([url, path, JSON.parse(body)]);
      await answered.fired;
      throw new Error("no answer");
    };
    const { h, save, partner } = await useHost({
      wrap: (services) => ({ ...services, peers: { ...services.peers, send } }),
    });
    const home = { name: "home", url: "https://home.invalid", tokenFile: "/unread", id: FROM };
    await peerDirectory.put(foreground(h.services), peerKey("home"), home);

    await partner.reserve("unknown", { party: PARTY, from: "b".repeat(32) });
    await partner.finish("unknown");
    const gate = h.gate();
    await save({ command: gate.command });
    for (let times = 0; times < 3; times++) await partner.party("j");
    await partner.start("j");
    await partner.until("j", "running");
    gate.open();
    await slotsFree(h, "shared");
    answered.fire();
    await h.local.idle();
    const push = [home.url, "/v1/news", { from: (await partner.call("greet")).id, runs: ["7"] }];
    expect(pushes).toEqual([push, push, push]);
  });
});
