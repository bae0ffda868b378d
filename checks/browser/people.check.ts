import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { RARELY } from "../../test/support/schedules.ts";
import { stopClock } from "./clock.ts";
import { open, PATIENCE } from "./page.ts";

/** The names of what can be pressed to change something. The rest only choose what is shown. */
function offers(page: Page): Promise<string[]> {
  return page
    .locator("main button:not(.segments *, .pager *)")
    .evaluateAll((buttons) => buttons.map((button) => button.ariaLabel ?? button.textContent).sort());
}

async function visit({ ui, page }: { ui: { url: string }; page: Page }, path: string, text: string | RegExp) {
  await page.goto(ui.url + path);
  await page.locator("main").getByText(text).first().waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
}

/** Run 1 and the schedule `early` are alice's. Sweep 2 and the schedule `late` are bob's. */
async function openTeam() {
  const admin = await open();
  const { harness, addUser } = admin;
  const [alice, bob] = [await addUser("alice"), await addUser("bob")];
  await harness.client.groups.set("default", { parallel: 1, env: { SHARED: "1" } });
  await harness.call("setLimit", { params: { name: "db" }, body: { size: 2 } });
  const { command } = harness.gate();
  await harness.untilStatus(await alice.submit({ name: "tune", project: "vision", gpus: 1, command }), "running");
  await bob.submit({ name: "grid", count: 2, command, env: { OWN: "2" } });
  for (const [name, { call }] of Object.entries({ early: alice, late: bob })) {
    await call("addTask", { body: { name, command: ["true"] } });
    await call("setSchedule", { params: { name }, body: { ...RARELY, task: name } });
  }
  return { ...admin, alice, bob };
}

it("says nothing of people to one person, also on a deployment that has never heard of them", async () => {
  const admin = await open();
  const { harness, page } = admin;
  await harness.submit({ name: "alone", command: ["true"], hold: true });
  const isPlain = async () => {
    for (const path of ["/", "/queue", "/runs", "/runs/1"]) {
      await visit(admin, path, "alone");
      expect(await page.locator("body").innerText()).not.toMatch(/Signed in|admin|Owner|Mine/);
      await expect.poll(() => offers(page), PATIENCE).toContain("Cancel 1");
    }
  };
  await isPlain();
  await page.route("**/v1/whoami", (route) => route.fulfill({ status: 404, json: { detail: "there is no route" } }));
  await isPlain();
});

it("shows who is signed in and who owns what, and narrows each list to the viewer's", async () => {
  const bob = await (await openTeam()).bob.signIn();
  const { page, press, sees } = bob;
  await page.getByRole("banner").getByText("Signed in as bob member").waitFor();
  await page.getByRole("link", { name: "1 tune, running" }).focus();
  await page.getByRole("tooltip").getByText("Owned by alice").waitFor();

  const owners = () => page.locator("td.owner").allInnerTexts();
  for (const path of ["/", "/queue", "/runs"]) {
    await visit(bob, path, "grid");
    await expect.poll(owners, PATIENCE).toEqual(["bob", "alice"]);
    await press("Mine");
    await expect.poll(owners, PATIENCE).toEqual(["bob"]);
  }
  await page.reload();
  await page.getByRole("button", { name: "Mine", pressed: true }).waitFor();
  await expect.poll(owners, PATIENCE).toEqual(["bob"]);
  await visit(bob, "/queue?mine=yes", "Nothing of yours is running");

  await visit(bob, "/runs/1", /^Owneralice$/);
  await sees(/^Projectvision$/);
  await visit(bob, "/schedules", "early");
  expect(await owners()).toEqual(["alice", "bob"]);
  await visit(bob, "/schedules/late", /^Ownerbob$/);
});

it("offers each role only what it may do, on every page", async () => {
  const team = await openTeam();
  const viewers = [team, await team.bob.signIn(), await (await team.addUser("vera", "viewer")).signIn()];
  const [ofAlice, ofBob] = [
    ["Cancel 1", "Requeue 1"],
    ["Cancel 2", "Hold 2"],
  ];
  const own = ["Edit OWN", "Set", "Unset OWN", "Unset SHARED"];
  const pages: [path: string, text: string, toAdmin: string[], toBob: string[]][] = [
    ["/", "grid", [...ofAlice, ...ofBob, "Pause default"], ofBob],
    ["/queue", "tune", [...ofAlice, ...ofBob], ofBob],
    ["/runs", "tune", [...ofAlice, ...ofBob], ofBob],
    ["/runs/1?tab=spec", "tune", ofAlice, []],
    ["/runs/2?tab=environment", "SHARED", [...ofBob, ...own, "Edit SHARED"], [...ofBob, ...own, "Override SHARED"]],
    ["/schedules", "early", ["Pause early", "Pause late"], ["Pause late"]],
    ["/schedules/early", "Overlap", ["Pause early"], []],
    ["/groups", "db", ["Edit db", "Pause default", "Set"], []],
    ["/environment?group=default", "SHARED", ["Edit SHARED", "Set", "Unset SHARED"], []],
    ["/usage", "No budgets", [], []],
  ];
  for (const [path, text, ...expected] of pages) {
    for (const [role, viewer] of viewers.entries()) {
      await visit(viewer, path, text);
      // Slotwise gives every run some defaults, each of which can be overridden.
      const offered = async () =>
        (await offers(viewer.page)).filter((name) => role === 2 || !/ (?!OWN|SHARED)[A-Z_]+$/.test(name));
      const message = `${path} to viewer ${role}`;
      await expect.poll(offered, { ...PATIENCE, message }).toEqual((expected[role] ?? []).toSorted());
    }
  }

  // What a member is offered is accepted, and changes only their own run.
  const [, bob] = viewers;
  await visit(bob, "/runs/2?tab=environment", "SHARED");
  await bob.press("Override SHARED");
  await bob.page.getByLabel("Value", { exact: true }).fill("mine");
  await bob.page.keyboard.press("Enter");
  await bob.sees("Set SHARED for every run of 2");
  await bob.press("Hold 2");
  await bob.sees("Held 2 runs of sweep 2");
  expect((await team.harness.call("getGroup", { params: { name: "default" } })).env).toEqual({ SHARED: "1" });
});

it("says what a change left alone, and offers no rerun or edit in a group that has been closed", async () => {
  const { harness, alice, bob } = await openTeam();
  const viewer = await bob.signIn();
  const { page, press, sees } = viewer;
  await alice.call("cancelRun", { params: { id: "1" }, body: {} });
  await harness.untilStatus("2.0", "running");
  await visit(viewer, "/runs/2?tab=environment", "SHARED");
  await press("Hold 2");
  await sees(/^Held 1 run of sweep 2 \(grid\)\. Left 1 run alone \(2\.0: /);

  // The scheduler counts these when the author of a change loses the right to it on the way.
  // Firefox's driver gives `page.route` no request body to pass on, so the reply is changed in the page.
  await page.evaluate(`{ const send = fetch;
    window.fetch = async (url, request) => {
      const reply = await send(url, request);
      return url.endsWith("/v1/changes") ? Response.json({ ...(await reply.json()), othersLeft: 3 }) : reply;
    };
    undefined }`);
  await press("Release 2");
  await sees(/^Released 1 run .* Left 3 runs alone that you may not change\.$/);

  await bob.call("cancelRun", { params: { id: "2" }, body: {} });
  const offered = () => expect.poll(() => offers(page), PATIENCE);
  await offered().toEqual(expect.arrayContaining(["Rerun cancelled 2", "Start over 2", "Edit OWN"]));
  await harness.client.groups.set("default", { users: ["alice"] });
  await offered().toEqual([]);
  await visit(viewer, "/groups", "restricted");
});

it("says why a change was refused, follows a new role, and shuts a removed user out", async () => {
  const { harness, bob } = await openTeam();
  const { ui, page, press } = await bob.signIn();
  const { until, shows } = await stopClock(page, `${ui.url}/runs/2`);
  await until(async () => (await offers(page)).includes("Hold 2"));

  const params = { name: "bob" };
  await harness.call("setUser", { params, body: { role: "viewer" } });
  await press("Hold 2");
  await shows("Refused, and nothing was changed. This needs the role member, and bob is a viewer");
  await shows("Signed in as bob viewer");
  expect(await offers(page)).toEqual([]);
  expect((await harness.run("2.0")).status).toBe("queued");

  await harness.call("setUser", { params, body: { role: "admin" } });
  await until(async () => (await offers(page)).includes("Hold 2"));

  await harness.call("removeUser", { params });
  await until(() => page.getByRole("alert").getByText("You have no access to this scheduler").count());
  expect(await page.locator("body").innerText()).not.toMatch(/grid|Signed in/);
});
