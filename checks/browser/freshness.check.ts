import { expect, it } from "vitest";
import { cliText } from "../../test/support/cli.ts";
import { stopClock } from "./clock.ts";
import { open } from "./page.ts";

it("draws attempts that came and went between two looks, drops cleaned ones and keeps a removed group's row", async () => {
  const { harness, ui, page } = await open();
  const { until } = await stopClock(page, `${ui.url}/?window=1h`);
  const attempts = (count: number) => until(() => page.getByText(new RegExp(`^${count} \\d+ failed$`)).count());
  await attempts(0);
  await cliText("run --gpus 1 --count 3 --retries 1 --retry-delay 10m -- false".split(" "), harness);
  await harness.until(async () => (await harness.run("1")).counts.waiting === 3);
  await attempts(3);
  await until(() => page.locator(".bar.tone-bad").count());

  await harness.client.groups.set("old", { parallel: 1 });
  await harness.ended(await harness.submit({ group: "old", command: ["true"] }));
  await harness.local.idle();
  await harness.call("removeGroup", { params: { name: "old" } });
  await attempts(4);
  const row = page.getByRole("region", { name: "Group old" });
  await until(() => row.getByText("removed").count());
  expect(await row.getByRole("link", { name: /^2 .*succeeded/ }).count()).toBe(1);

  await cliText(["clean", "2"], harness);
  await attempts(3);
  expect(await row.count()).toBe(0);
});

it("counts the same hours as a reload after an outage, and takes its notices back", async () => {
  const { harness, ui, page, press } = await open();
  const gate = harness.gate();
  await harness.submit({ command: gate.command, gpus: 3, retries: 1, retryDelay: "1d" });
  await harness.untilStatus("1", "running");
  const { until, shows } = await stopClock(page, `${ui.url}/groups`);
  const row = page.getByRole("row", { name: /^default/ });
  await until(() => row.getByText("1 / ").count());
  await harness.restart({}, async () => {
    await press("Pause default");
    await until(() => page.getByRole("status").getByText("No scheduler is running").count());
    await until(() => page.getByRole("alert").count());
    gate.open(1);
  });
  const { attempts } = await harness.untilStatus("1", "waiting");
  await shows("The scheduler answers again. Your last change was not confirmed");
  await until(async () => (await page.getByText("No scheduler is running").count()) === 0);

  const lost = row.getByRole("cell").nth(5);
  await until(async () => (await lost.innerText()) !== "0" && (await row.getByText("0 / ").count()));
  // A few GPU seconds are not nothing.
  expect(await lost.innerText()).toMatch(/[1-9]/);
  const followed = await row.innerText();
  await page.reload();
  await until(() => row.count());
  expect(await row.innerText()).toBe(followed);
  expect((await harness.call("getUsage", {})).spans[0].endedAt).toBe(attempts[0].endedAt);
});

it.each([
  { mode: "on one machine", hostProcesses: true, longest: 4 },
  { mode: "where requests are billed", hostProcesses: false, longest: 32 },
])("shows a pipeline's header, graph and list as one, $mode", async ({ hostProcesses, longest }) => {
  const { harness, ui, page } = await open();
  await page.route("**/v1/info", (route) => route.fulfill({ json: { deployment: "Lab", hostProcesses, classes: [] } }));
  await harness.ended(await harness.submit({ steps: { train: { command: ["true"] } } }));
  const { until, shows } = await stopClock(page, `${ui.url}/runs/1`);
  const badges = (place: string, status: string) => page.locator(`:is(${place}) .badge`, { hasText: status }).count();
  const agreesOn = async (status: string) => {
    expect(await until(() => badges(".heading", status))).toBeLessThanOrEqual(longest);
    expect(await until(async () => (await badges(".graph, .runs", status)) === 2)).toBeLessThanOrEqual(1.5);
  };
  await until(async () => (await badges(".heading, .graph, .runs", "succeeded")) === 3);
  await harness.client.groups.pause("default");
  await cliText(["rerun", "1", "--force"], harness);
  await harness.local.idle();
  await agreesOn("queued");
  await harness.client.groups.resume("default");
  await harness.ended("1");
  await agreesOn("succeeded");

  // Coming back from the terminal asks at once, and a run that is gone takes its buttons with it.
  await harness.local.idle();
  await cliText(["clean", "1"], harness);
  await page.clock.runFor(1_500);
  await page.evaluate("dispatchEvent(new Event('focus'))");
  expect(await until(() => page.getByRole("alert").count())).toBeLessThanOrEqual(3);
  await until(async () => (await page.getByRole("button", { name: /^Rerun/ }).count()) === 0);

  await page.goto(`${ui.url}/runs/2`);
  await until(() => page.getByRole("alert").count());
  await harness.submit({ name: "late", command: ["true"], hold: true });
  await shows("2 late");
});

it("warns while the scheduler is silent, and no longer", async () => {
  const { page } = await open();
  const { until, shows } = await stopClock(page);
  await shows("Nothing is running or queued");
  let resume = () => {};
  const resumed = new Promise<void>((done) => {
    resume = done;
  });
  await page.route("**/v1/**", (route) => resumed.then(() => route.fallback()));
  const warning = page.getByText("What this page shows may be out of date");
  await page.clock.runFor(10_000);
  await warning.waitFor();
  resume();
  await until(async () => (await warning.count()) === 0);
});
