import { expect, it } from "vitest";
import { systemClock } from "../../local/clock.ts";
import { cliText } from "../../test/support/cli.ts";
import { OUT_OF_VIEW, open } from "./page.ts";

it("keeps a sweep's page on Back, on a reload and in a link, and starts over with a filter", async () => {
  const { harness, ui, page, press, sees } = await open();
  await harness.submit({ command: ["true"], count: 80, hold: true });
  const link = (name: string) => page.getByRole("link", { name, exact: true });
  await page.goto(`${ui.url}/runs/1`);
  for (const first of ["1.25", "1.50"]) {
    await press("Next");
    await link(first).waitFor();
  }
  const third = page.url();
  await link("1.50").click();
  await sees("It has not had an attempt");
  await page.goBack();
  await sees("Page 3");
  await page.reload();
  await press("Previous");
  await link("1.25").waitFor();
  await press("Waiting");
  await sees("Page 1");

  await page.goto(third);
  await link("1.50").waitFor();
  await press("First");
  await link("1.0").waitFor();
});

it("says why a sweep is held, what became of a step's runs, and when a delay ends in the reader's zone", async () => {
  const { harness, ui, page, sees } = await open();
  await harness.client.groups.set("default", { parallel: 4 });
  await harness.ended(await harness.submit({ steps: { tune: { count: 3, shell: 'test "$SLOTWISE_INDEX" = 0' } } }));
  await harness.submit({ name: "asleep", count: 2, command: ["true"], hold: true });
  await harness.submit({ name: "partly", count: 2, command: harness.gate().command, hold: true });
  await harness.client.runs.release("3.0");
  await harness.untilStatus("3.0", "running");
  await harness.submit({ name: "later", command: ["true"], delay: "2h" });
  await page.goto(`${ui.url}/runs`);
  await page
    .getByRole("row", { name: /asleep/ })
    .getByText("run 2.0 is held")
    .waitFor();
  await page
    .getByRole("row", { name: /partly/ })
    .getByText("run 3.1 is held")
    .waitFor();
  const delay = /is delayed until \w{3} \d+, (\d{4}, )?\d\d:\d\d:\d\d, in /;
  await sees(delay);
  await harness.submit({
    name: "nested",
    steps: { tune: { count: 2, command: harness.gate().command, maxConcurrent: 1 } },
  });
  await harness.untilStatus("5.tune.0", "running");
  await page.goto(`${ui.url}/queue`);
  await page
    .getByRole("region", { name: "Waiting" })
    .getByRole("row", { name: /nested .* run 5\.tune\.1 / })
    .waitFor();
  await page.goto(`${ui.url}/runs/4`);
  await sees(delay);
  await page.goto(`${ui.url}/runs/1`);
  await page
    .getByRole("region", { name: "Steps" })
    .getByRole("link", { name: /2 of 3 failed/ })
    .waitFor();
});

it("shows a schedule's rule, years and tasks, a spent one, a skip's run and a cleaned run", async () => {
  let ahead = 0;
  const { harness, ui, page, sees } = await open({ clock: { ...systemClock, now: () => Date.now() + ahead } });
  const { schedules } = harness.client;
  const gate = harness.gate();
  await cliText(["task", "add", "train", "--tag", "prod", "--", ...gate.command], harness);
  await schedules.set("yearly", { cron: "0 0 1 7 ? 2199", latestTag: ["prod"], overlap: "skip" });
  await schedules.fire("yearly");
  await schedules.fire("yearly");
  await page.goto(`${ui.url}/schedules/yearly`);
  await sees("latest tagged prod");
  await sees("overlap is skip, and run 1 has not ended");
  await page
    .getByRole("region", { name: "Next firings" })
    .getByText(/, 2199, /)
    .waitFor();
  const started = page.getByRole("row", { name: /, 20\d\d, .* started t-1 1/ });
  await started.getByRole("link", { name: "1" }).waitFor();

  gate.open();
  await harness.ended("1");
  await harness.local.idle();
  await cliText(["clean", "1"], harness);
  await page.reload();
  await started.getByText("cleaned").waitFor();
  expect(await started.getByRole("link").count()).toBe(0);

  await schedules.set("once", { at: new Date(Date.now() + 3_600_000).toISOString(), task: "train" });
  ahead = 7_200_000;
  await page.goto(`${ui.url}/schedules`);
  await page.getByRole("row", { name: /^once spent Once, at \w{3} \d+, 20\d\d, / }).waitFor();
  await page.getByRole("row", { name: /^yearly active .* latest tagged prod/ }).waitFor();
});

it("keeps statuses, buttons and values on a screen of 390 px, however long the names", async () => {
  const { harness, ui, page } = await open();
  const long = (start: string) => start.padEnd(60, "w");
  const [group, limit, schedule, task, variable] = ["group", "limit", "schedule", "task", "NAME"].map(long);
  const { groups, schedules, tasks } = harness.client;
  await groups.set(group, { parallel: 2 });
  await harness.call("setLimit", { params: { name: limit }, body: { size: 2, gpusOf: [group] } });
  await harness.call("editEnvironment", { body: { all: true, set: { [variable]: long("/data/").repeat(3) } } });
  const spec = { name: long("run").repeat(2), group, gpus: 1 };
  await tasks.add(task, { ...spec, command: ["false"] });
  await schedules.set(schedule, { cron: "0 0 1 7 ? 2199", task });
  await schedules.fire(schedule);
  await harness.ended("1");
  await harness.submit({
    ...spec,
    steps: { tune: { command: harness.gate().command, sweep: { rate: [long("1"), 2, 3, 4] } } },
  });
  await harness.untilStatus("2.tune.1", "running");
  await harness.client.runs.hold("2.tune.3");

  await page.setViewportSize({ width: 390, height: 844 });
  const pages = {
    "/": "Cancel 2",
    "/queue": "Cancel 2.tune.0",
    "/runs": "Rerun 1",
    "/runs/1?tab=spec": "Rerun 1",
    "/runs/2": "Release 2.tune.3",
    "/schedules": `Pause ${schedule}`,
    [`/schedules/${schedule}`]: `Pause ${schedule}`,
    "/groups": `Edit ${limit}`,
    "/environment": `Unset ${variable}`,
  };
  for (const [path, name] of Object.entries(pages)) {
    await page.goto(ui.url + path);
    await page.getByRole("button", { name, exact: true }).first().waitFor();
    await page.waitForFunction(() => !document.querySelector(".loading"));
    expect.soft(await page.evaluate(OUT_OF_VIEW), path).toEqual([]);
  }
});
