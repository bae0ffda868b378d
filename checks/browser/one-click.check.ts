import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { open } from "./page.ts";

/** A double click whose second half comes once the page has answered the first. */
async function doubleClick(page: Page, name: string, between: () => Promise<unknown>) {
  await page.getByRole("button", { name, exact: true }).click();
  await between();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

/** The page's changes, counted where they are sent, so that none is still on its way to being counted. */
async function countChanges(page: Page) {
  await page.addInitScript(`{ const send = fetch; window.changes = 0;
    window.fetch = (url, init) => { if (init.method !== "GET") changes++; return send(url, init); }; }`);
  return async () => {
    await page.evaluate("new Promise((done) => setTimeout(done))");
    return page.evaluate("changes");
  };
}

it("acts once on a double click, whatever has taken the button's place, and names what it changed", async () => {
  const { harness, ui, page, sees } = await open();
  const changes = await countChanges(page);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const { command } = harness.gate();
  for (const name of ["older", "newer"]) await harness.submit({ name, command, hold: true });
  await page.goto(`${ui.url}/queue`);
  const waiting = page.getByRole("region", { name: "Waiting" });
  await doubleClick(page, "Release 2", () => waiting.getByText("newer").waitFor({ state: "detached" }));
  await sees("Released run 2 (newer).");
  expect(await changes()).toBe(1);
  expect((await harness.run("1")).status).toBe("held");

  await page.goto(`${ui.url}/groups`);
  await doubleClick(page, "Pause default", () => button("Resume default").waitFor());
  expect(await changes()).toBe(1);

  await harness.call("editEnvironment", { body: { all: true, set: { A: "1", B: "2" } } });
  await page.goto(`${ui.url}/environment`);
  await doubleClick(page, "Unset A", () => button("Unset A").waitFor({ state: "detached" }));
  expect(await changes()).toBe(1);
  await button("Unset B").waitFor();
});

it("acts once on a held Enter, which does not answer a dialog either", async () => {
  const { harness, ui, page, sees } = await open();
  const changes = await countChanges(page);
  await harness.submit({ command: ["true"], hold: true });
  await page.goto(ui.url);
  const hold = async (name: string, between: () => Promise<unknown>) => {
    await page.getByRole("button", { name, exact: true }).focus();
    await page.keyboard.down("Enter");
    await between();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
  };
  await hold("Pause default", () => page.getByRole("button", { name: "Resume default" }).waitFor());
  await hold("Cancel 1", () => sees("Cancel run 1?"));
  expect(await page.getByRole("dialog").isVisible()).toBe(true);
  expect(await changes()).toBe(1);
});

it("reruns what failed and what that blocked, and leaves what was cancelled to its own button", async () => {
  const { harness, ui, page, press, sees } = await open();
  const steps = {
    broken: { command: ["false"] },
    blocked: { after: ["broken"], command: ["true"] },
    dropped: { after: ["broken"], command: ["true"] },
    tune: { count: 2, command: ["false"] },
  };
  await harness.client.groups.pause("default");
  await harness.submit({ name: "nightly", steps, failFast: false });
  await harness.client.runs.cancel({ ids: ["1.dropped", "1.tune.1"] });
  await harness.client.groups.resume("default");
  await harness.ended("1");
  await harness.client.groups.pause("default");
  const statuses = () =>
    Promise.all(
      ["broken", "blocked", "dropped", "tune.0", "tune.1"].map(async (step) => (await harness.run(`1.${step}`)).status),
    );

  await page.goto(`${ui.url}/runs/1`);
  await press("Rerun failed 1");
  await sees("Requeued 3 runs of pipeline 1 (nightly).");
  await harness.local.idle();
  expect(await statuses()).toEqual(["queued", "waiting", "cancelled", "queued", "cancelled"]);
  await press("Rerun cancelled 1");
  await sees("Requeued 2 runs of pipeline 1 (nightly).");
  expect(await statuses()).toEqual(["queued", "waiting", "waiting", "queued", "queued"]);
});
