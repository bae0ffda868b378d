import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { systemClock } from "../../../../local/clock.ts";
import { gatewayEvent } from "../../../../local/gateway.ts";
import { STOP_PATH } from "../../../../local/stop-path.ts";
import { routes } from "../../../../shared/contract/api/routes.ts";
import { DAY } from "../../../../shared/contract/units.ts";
import { readPolicy } from "../../../../shared/engine/money/policy.ts";
import { auditItems } from "../../../../shared/engine/people/audit.ts";
import { auditOf } from "../../../../shared/ports/keys.ts";
import { may } from "../../../../shared/rules/people/access.ts";
import { identify } from "../../../../shared/rules/people/principal.ts";
import { foreground } from "../../../../shared/usecases/wiring.ts";
import { intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { logsOf } from "../../../support/runs.ts";
import { RARELY } from "../../../support/schedules.ts";
import { HELD, LOGIN, outcomeOf, useTeam } from "./team.ts";

/** Stated apart from the routes, so that a new one that changes anything has to be placed here too. */
const FOR_MEMBERS = `submitRun previewRun editRun cancelRun holdRun releaseRun requeueRun rerunRun changeRuns
  editEnvironment addTask editTask setSchedule removeSchedule pauseSchedule resumeSchedule fireSchedule
  backfillSchedule postEvent apply startUpload`.split(/\s+/);

const FOR_PEERS = `greet reserveHosted startHosted stopHosted pullHosted readHostedLog listHostedOutputs
  readHostedOutput readHostedReports tellNews`.split(/\s+/);
const ALLOWED = {
  anyone: ["viewer", "peer", "member", "admin"],
  viewer: ["viewer", "member", "admin"],
  peer: ["peer", "member", "admin"],
  member: ["member", "admin"],
  admin: ["admin"],
};

function permissionOf(name: string, method: string) {
  if (name === "whoami") return "anyone";
  if (FOR_PEERS.includes(name)) return "peer";
  return method === "GET" ? "viewer" : FOR_MEMBERS.includes(name) ? "member" : "admin";
}

const send = (url: string, method: string, token: string, body?: string) =>
  fetch(url, { method, headers: { authorization: `Bearer ${token}` }, body });

describe("roles", () => {
  it("lets each role call the routes that are for it, and writes nothing for the others", async () => {
    let writes = 0;
    const counting = (store) =>
      new Proxy(store, {
        get(target, method: string) {
          if (/^(put|delete|draw)/.test(method)) writes++;
          return target[method].bind(target);
        },
      });
    const { h, add, alice, bob } = await useTeam({
      store: "sqlite",
      wrap: (services) => ({ ...services, store: counting(services.store) }),
    });
    const [viewer, admin] = [await add("vera", { role: "viewer" }), await add("ada", { role: "admin" })];
    await h.call("removeUser", { params: { name: "bob" } });
    const { paths }: any = await viewer.call("getOpenApi");
    const peer = await add("partner", { role: "peer", mayRead: true });
    const roles = { viewer: viewer.token, peer: peer.token, member: alice.token, admin: admin.token };

    for (const [name, { method, path, permission }] of Object.entries(routes)) {
      const needed = permissionOf(name, method);
      expect([name, permission, paths[path][method.toLowerCase()]["x-permission"]]).toEqual([name, needed, needed]);
      const url = h.local.url + path.replace(/\{\w+\}/, "9");
      const body = method === "GET" ? undefined : "{}";
      await h.local.idle();
      const before = writes;
      for (const stranger of [bob.token, "", "guess"])
        expect((await send(url, method, stranger, body)).status).toBe(401);
      for (const [role, token] of Object.entries(roles)) {
        const response = await send(url, method, token, body);
        const { detail } = await response.json();
        if (ALLOWED[needed].includes(role)) {
          expect([401, 403, 500], `${role} ${name}: ${detail}`).not.toContain(response.status);
        } else {
          expect([name, response.status, writes]).toEqual([name, 403, before]);
          expect(detail).toMatch(new RegExp(`needs the role ${needed}( or member)?, and \\w+ is a ${role}`));
        }
      }
    }
    expect(writes).toBeGreaterThan(0);
    expect(may({ role: "admin" }, undefined)).toBe(false);
  });

  it("lets only an admin stop the scheduler", async () => {
    const { h, add, audit, alice } = await useTeam();
    const refused = await send(h.local.url + STOP_PATH, "POST", alice.token);
    expect([refused.status, (await refused.json()).detail]).toEqual([403, expect.stringContaining("the role admin")]);
    const { token } = await add("ada", { role: "admin" });
    expect((await send(h.local.url + STOP_PATH, "POST", token)).status).toBe(202);
    await h.restart();
    expect((await audit())[0]).toMatchObject({ user: "ada", action: "stop" });
  });
});

describe("on one machine", () => {
  it("is as it was for somebody who works alone", async () => {
    const h = await useLocal();
    expect(await h.call("whoami")).toMatchObject({ user: LOGIN, role: "admin", isNamed: false, hasUsers: false });
    const id = await h.submit(HELD);
    expect(await h.call("cancelRun", { params: { id } })).toEqual({
      id: "c-1",
      done: true,
      changed: 1,
      unchanged: 0,
      notes: [],
    });
    expect(await h.run(id)).toMatchObject({ user: LOGIN, submittedBy: LOGIN, reason: "it was cancelled" });
    expect((await h.call("explainRun", { params: { id } })).why).toContain("was cancelled; ");
  });

  it("keeps a token through restarts until it is rotated, and puts it nowhere", async () => {
    const { h, holding, alice } = await useTeam();
    vi.stubEnv("SLOTWISE_TOKEN", alice.token);
    onTestFinished(() => void vi.unstubAllEnvs());
    await h.restart();
    const id = await alice.submit({ command: ["env"] });
    await h.ended(id);
    expect(await logsOf(h, id)).toContain("SLOTWISE_RUN_ID");

    const leaks = [
      send(`${h.local.url}/v1/runs`, "POST", alice.token, JSON.stringify({ ...HELD, env: { KEY: alice.token } })),
      send(`${h.local.url}/v1/runs`, "POST", alice.token, `{ ${alice.token}`),
      send(`${h.local.url}/v1/runs/${alice.token}`, "GET", alice.token),
      send(`${h.local.url}/v1/runs?group=${h.local.token}`, "GET", alice.token),
    ];
    for (const response of await Promise.all(leaks)) {
      expect(response.status).toBe(400);
      expect((await response.json()).detail).toMatch(/^the request contains a Slotwise token(?!.*slotwise_)/);
    }

    const rotated = holding((await h.call("rotateToken", { params: { name: "ALICE" } })).token);
    expect(await outcomeOf(alice.call("whoami"))).toMatch(/^401 /);
    expect(await rotated.call("whoami")).toMatchObject({ user: "alice", role: "member", isNamed: true });
    const files = readdirSync(h.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const kept = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
    const shown = JSON.stringify([h.lines, await h.call("listUsers"), await h.call("listAudit")]);
    for (const { token } of [alice, rotated]) expect((kept + shown).includes(token)).toBe(false);
  });

  it("changes only the given settings, and tells the scheduler of shares and caps", async () => {
    const { h, add, set } = await useTeam();
    const allotments = async () => (await readPolicy(foreground(h.services))).users;
    const carol = await add("Carol@lab.org", { share: "0.5", maxGpus: 2, maxPriority: 5 });
    await set("carol@LAB.org", { maxGpus: null, role: "viewer" });
    const rights = { role: "viewer", share: 0.5, maxGpus: null, maxPriority: 5 };
    expect(await carol.call("whoami")).toMatchObject({ user: "Carol@lab.org", ...rights });
    expect((await carol.call("listUsers")).users.at(-1)).toEqual({
      name: "Carol@lab.org",
      iam: [],
      tasks: [],
      group: null,
      mayRead: false,
      createdAt: expect.any(String),
      ...rights,
    });

    expect(await outcomeOf(add("ALICE", { share: 9 }))).toMatch(/^409 the user "alice" exists/);
    expect(await outcomeOf(add("dan", { role: "owner" }))).toMatch(/^400 role: expected one of viewer, member, admin/);
    expect(await outcomeOf(add("dan", { share: 0 }))).toMatch(/^400 share: expected a number/);
    expect(await outcomeOf(set("alcie", { share: 2 }))).toMatch(/^404 .*Did you mean "alice"/);
    await h.call("removeUser", { params: { name: "Bob" } });
    expect(await allotments()).toEqual({ alice: {}, "Carol@lab.org": { share: 0.5 } });
  });
});

describe("on AWS", () => {
  const iam = (resource: string) => `arn:aws:iam::123456789012:${resource}`;
  const session = (role: string, name: string) => `arn:aws:sts::123456789012:assumed-role/${role}/${name}`;
  const sso = (name: string) => session("AWSReservedSSO_Research_0a1b2c3d4e5f6789", name);
  const ADA = sso("ada@lab.org");

  async function useAws(admins?: string[]) {
    const h = await useLocal({ wrap: intercepting({}, { hostProcesses: false, admins }) });
    const as = async (userArn: string, method: string, path: string, body?: object, key?: string) => {
      const headers = key ? { "idempotency-key": key } : {};
      const event = gatewayEvent({ method, url: `/v1${path}`, headers, body: Buffer.from(JSON.stringify(body ?? {})) });
      const requestContext = { ...event.requestContext, authorizer: { iam: { userArn } } };
      const reply = await h.handlers.api({ ...event, requestContext });
      return { code: reply.statusCode, ...JSON.parse(reply.body) };
    };
    return { as, add: (user: object, by = ADA) => as(by, "POST", "/users", user) };
  }

  it("takes the user from the IAM identity", async () => {
    const { as, add } = await useAws();
    expect(await as(session("Ci", "build-7"), "GET", "/whoami")).toMatchObject({ user: "build-7", role: "admin" });
    expect(await add({ name: "ada@lab.org", role: "admin" })).not.toHaveProperty("token");
    await add({ name: "bob" });
    await add({ name: "ci", iam: iam("role/automation/Ci") });
    await add({ name: "release", iam: session("Ci", "release-*") });
    await add({ name: "guests", role: "viewer", iam: [session("AWSReservedSSO_Research_*", "*"), iam("root")] });

    const callers = {
      [sso("Ada@Lab.org")]: "ada@lab.org",
      [sso("bob")]: "bob",
      [iam("user/research/bob")]: "bob",
      [sso("carol")]: "guests",
      [iam("root")]: "guests",
      [session("Ci", "build-7")]: "ci",
      [session("Ci", "release-7")]: "release",
      // These sessions are named by whoever starts them.
      [session("Ci", "bob")]: "ci",
      [session("Ci2", "bob")]: 403,
      "arn:aws:sts::123456789012:federated-user/bob": 403,
      [iam("user/ci")]: 403,
    };
    for (const [arn, expected] of Object.entries(callers)) {
      const { code, user } = await as(arn, "GET", "/whoami");
      expect([arn, user ?? code]).toEqual([arn, expected]);
    }
    const { id } = await as(sso("bob"), "POST", "/runs", HELD);
    expect(await as(ADA, "GET", `/runs/${id}`)).toMatchObject({ user: "bob", submittedBy: sso("bob") });
    expect((await add({ name: "twin", iam: session("ci", "*") })).detail).toContain('is the user "ci" already');
    expect((await as(ADA, "POST", "/users/bob/rotate")).detail).toContain("has no token");
  });

  it("never lets an admin lock themselves out, and always lets in the construct's admins", async () => {
    const { as, add } = await useAws([iam("role/Rescue")]);
    expect(await add({ name: "bob" })).toMatchObject({ code: 409, detail: expect.stringContaining("add yourself") });
    expect((await add({ name: "ada", role: "admin", iam: sso("ada@lab.com") })).code).toBe(409);
    await add({ name: "ada", role: "admin", iam: ADA });
    await add({ name: "bob" });
    for (const edit of [{ role: "member" }, { iam: null }])
      expect((await as(ADA, "PATCH", "/users/ada", edit)).code).toBe(409);
    expect((await as(ADA, "DELETE", "/users/ada")).code).toBe(409);
    expect((await add({ name: "shadow", iam: ADA.toUpperCase().replace("ARN", "arn") })).code).toBe(409);

    const rescue = session("Rescue", "anybody");
    expect((await as(rescue, "DELETE", "/users/ada")).code).toBe(200);
    expect((await as(ADA, "GET", "/runs")).code).toBe(403);
    expect((await as(rescue, "DELETE", "/users/bob")).warnings).toEqual([expect.stringContaining("admin again")]);
    expect((await as(ADA, "GET", "/whoami")).role).toBe("admin");
  });

  it("takes a file of users whole, and only if it leaves its sender an admin", async () => {
    const { as } = await useAws();
    const apply = (users: object) => as(ADA, "POST", "/apply", { users, groups: { train: {} } });
    expect(await apply({ bob: { role: "admin" } })).toMatchObject({ code: 409 });
    expect((await as(ADA, "GET", "/groups/train")).code).toBe(404);
    const applied = await apply({ bob: {}, ada: { role: "admin", iam: ADA } });
    expect([applied.code, applied.warnings]).toEqual([200, undefined]);
    expect(await as(sso("bob"), "GET", "/whoami")).toMatchObject({ user: "bob", role: "member" });
  });

  it("holds a schedule from before there were users to the rights that its author has since", async () => {
    const { as, add } = await useAws();
    await as(sso("bob"), "POST", "/apply", { tasks: { t: HELD }, schedules: { s: { ...RARELY, task: "t" } } });
    const fire = async () => (await as(ADA, "POST", "/schedules/s/fire")).reason ?? "started";
    await add({ name: "ada@lab.org", role: "admin" });
    expect(await fire()).toBe("started");
    await add({ name: "bob", role: "viewer" });
    expect(await fire()).toContain("bob is a viewer");
    await as(ADA, "DELETE", "/users/bob");
    expect(await fire()).toContain("bob is no longer a user");
    await as(ADA, "PUT", "/schedules/s", { ...RARELY, task: "t" });
    expect(await fire()).toBe("started");
  });

  it("matches a key that was sent before its sender was named", async () => {
    const { as, add } = await useAws();
    const submit = async (arn: string) => (await as(arn, "POST", "/runs", HELD, "night")).id;
    const save = async (arn: string) => (await as(arn, "POST", "/tasks", { name: "t", ...HELD }, "night")).id;
    expect([await submit(ADA), await submit(session("Ci", "retry")), await save(ADA)]).toEqual(["1", "1", "t-1"]);
    await add({ name: "ada@lab.org", role: "admin" });
    await add({ name: "bob", role: "admin" });
    expect([await submit(ADA), await save(ADA)]).toEqual(["1", "t-1"]);
    expect([await submit(sso("bob")), await save(sso("bob"))]).toEqual(["2", "t-2"]);
  });
});

describe("the audit trail", () => {
  const lines = (entries) =>
    entries.map(({ user, action, target, detail }) => `${user} ${action} ${target} ${detail}`.trim());

  it("says who did what, without values, dry runs or refusals", async () => {
    // Entries of one millisecond have no order, so no two readings of this clock are alike.
    let readings = 0;
    const { h, audit, alice, bob } = await useTeam({ clock: { ...systemClock, now: () => Date.now() + readings++ } });
    const secret = { group: "hunter2", PIN: 12345 };
    const id = await alice.submit({ shell: "echo hunter2", hold: true, project: "a b", env: secret, params: secret });
    await alice.call("editRun", { params: { id }, body: { set: { priority: 3, metadata: { a: secret } } } });
    await alice.call("editEnvironment", { body: { run: id, set: secret } });
    await alice.call("previewRun", { body: HELD });
    await outcomeOf(bob.call("cancelRun", { params: { id } }));
    await h.call("setGroup", { params: { name: "g" }, body: { parallel: 2, slotEnv: { 0: secret } } });
    for (const dryRun of [true, false]) await bob.call("apply", { query: { dryRun }, body: { tasks: { t: HELD } } });
    await h.call("setBudget", { params: { name: "b" }, body: { usd: 5, per: "day", user: "bob" } });

    expect(lines(await audit()).toReversed()).toEqual([
      `${LOGIN} add-user alice name=alice`,
      `${LOGIN} add-user bob name=bob`,
      'alice submit 1 shell env.group env.PIN project="a b" hold=true params.group params.PIN',
      "alice edit 1 changed=1 set.priority=3 set.metadata.a",
      "alice edit-environment null run=1 env.group env.PIN",
      `${LOGIN} set-group g parallel=2 slotEnv.0.group slotEnv.0.PIN`,
      "bob apply null created=task:t",
      `${LOGIN} set-budget b usd=5 per=day user=bob`,
    ]);
    expect(lines(await audit({ run: id }))).toEqual([
      "alice edit 1 set.env.group set.env.PIN",
      "alice edit 1 set.priority=3 set.metadata.a",
      expect.stringMatching(/^alice submit 1/),
    ]);
    expect(lines(await audit({ user: "BOB" }))).toEqual(["bob apply null created=task:t"]);
    await alice.submit({ ...HELD, env: Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`V${n}`, ""])) });
    expect((await audit())[0].detail).toHaveLength(400);
  });

  it("files a change under every run that it reached, pages, and outlives the runs until it expires", async () => {
    const { h, world, audit, alice } = await useTeam();
    const [sweep, single] = [await alice.submit({ ...HELD, count: 55, project: "p" }), await alice.submit()];
    await alice.call("cancelRun", { params: { id: `${sweep}.3` } });
    const { id } = await h.call("changeRuns", { body: { action: "cancel", project: "p" } });
    await h.until(async () => (await h.call("getChange", { params: { id } })).done);
    await h.ended(sweep);
    await h.local.idle();
    expect((await alice.change({ action: "clean" })).changed).toBe(55);

    const actions = async (query: object) => (await audit(query)).map(({ user, action }) => `${user} ${action}`);
    expect(await actions({ run: `${sweep}.54` })).toEqual(["alice clean", `${LOGIN} cancel`, "alice submit"]);
    expect(await actions({ run: `${sweep}.3` })).toEqual(["alice clean", "alice cancel", "alice submit"]);
    expect(await actions({ run: single })).toEqual(["alice submit"]);
    for (const [query, count] of [
      [{}, 7],
      [{ run: sweep }, 4],
    ] as const) {
      const paged = [];
      for (let cursor: string; cursor !== null; ) {
        const page = await h.call("listAudit", { query: { ...query, limit: 1, cursor } });
        paged.push(...page.entries);
        cursor = page.cursor;
      }
      expect([paged.length, paged]).toEqual([count, await audit(query)]);
    }

    world.skew = 399 * DAY;
    await alice.call("cancelRun", { params: { id: single } });
    expect(await actions({ since: "2h" })).toEqual(["alice cancel"]);
    expect(await outcomeOf(audit({ since: "soon" }))).toMatch(/^400 since: "soon"/);
    await h.local.reconcile();
    expect(await audit({ since: "2020-01-01" })).toHaveLength(8);
    world.skew = 401 * DAY;
    await h.local.reconcile();
    expect(await actions({})).toEqual(["alice cancel"]);
    expect(await auditItems.all(foreground(h.services), auditOf(sweep))).toEqual([]);
  });
});

it("does not let a catch-all pattern rename one of the construct's admins", () => {
  const users = [{ name: "guests", role: "member", iam: ["arn:*"], createdAt: 0 }];
  const arn = "arn:aws:sts::123456789012:assumed-role/Platform/ada";
  expect(identify(users, { arn }, ["arn:aws:iam::123456789012:role/Platform"])).toMatchObject({
    user: "ada",
    role: "admin",
  });
});
