import { expect, it } from "vitest";
import { cliText } from "../../test/support/cli.ts";
import { open, PATIENCE } from "./page.ts";

it("watches a sweep fill the slots, opens a live log, cancels a run and reruns it", async () => {
  const { harness, ui, page, press, sees } = await open();
  await sees("Nothing is running or queued");
  expect(page.url()).toBe(`${ui.url}/`);

  const [speak, finish] = [harness.gate(), harness.gate()];
  const script = `echo "lr is $SLOTWISE_PARAM_LR"; (${speak.shell}); printf '1%%\\r\\033[32m100%%\\033[0m\\n'; ${finish.shell}`;
  await cliText(["group", "set", "train", "--parallel", "3"], harness);
  await cliText(
    ["run", "--name", "tune", "--group", "train", "--gpus", "1", "--sweep", "lr=1,2,3,4", "--", "sh", "-c", script],
    harness,
  );
  for (const slot of [0, 1, 2]) {
    await page
      .getByRole("listitem", { name: `Slot ${slot}` })
      .getByRole("link", { name: /^1\.\d tune, running/ })
      .waitFor();
  }
  await sees("3 of 3 slots in use");

  await page.getByRole("link", { name: "Queue" }).click();
  await press("Every run");
  await sees(/is next in the queue of group train/);
  await page.goBack();

  await page.getByRole("link", { name: "1.1 tune, running" }).click();
  const log = page.getByRole("log");
  await log.getByText("lr is 2").waitFor();
  for (const _ of [0, 1, 2]) speak.open();
  await log.locator(".ansi-green").waitFor();
  expect(await log.innerText()).toBe("lr is 2\n100%");

  await press("Cancel 1.1");
  await press("Cancel run");
  await harness.untilStatus("1.1", "cancelled");
  await harness.untilStatus("1.3", "running");
  await press("Rerun 1.1");
  await sees(/Run 1.1 is next in the queue/);
  finish.open();
  await page.getByRole("region", { name: "Log of attempt 2" }).getByText("lr is 2").waitFor();
  expect((await harness.run("1.1")).attempts.map(({ status }) => status)).toEqual(["cancelled", "running"]);
});

it("holds, releases, pauses and edits environments", async () => {
  const { harness, ui, page, press, sees } = await open();
  await press("Pause default");
  await sees("Paused group default");
  const id = await harness.submit({ shell: 'echo "$DATA $BATCH"' });
  await sees(/waits because group default is paused/);
  await press(`Hold ${id}`);
  await harness.untilStatus(id, "held");

  const set = async (name: string, value: string) => {
    await page.getByLabel("Name", { exact: true }).fill(name);
    await page.getByLabel("Value", { exact: true }).fill(value);
    await page.keyboard.press("Enter");
  };
  await page.goto(`${ui.url}/environment?group=default`);
  await set("SLOTWISE_X", "1");
  await sees(/this variable is reserved/);
  await set("DATA", "/mnt/v2");
  await sees(/Reached 1 run/);
  await page.goto(`${ui.url}/runs/${id}?tab=environment`);
  await page.getByRole("row", { name: "group DATA /mnt/v2" }).waitFor();
  await set("BATCH", "16");
  await page.getByRole("row", { name: "run BATCH 16" }).waitFor();

  await press(`Release ${id}`);
  await harness.untilStatus(id, "queued");
  await page.getByRole("link", { name: "Groups" }).click();
  await press("Resume default");
  await harness.ended(id);
  await page.goto(`${ui.url}/runs/${id}`);
  await page.getByRole("log").getByText("/mnt/v2 16").waitFor();
});

it("draws a pipeline and a schedule, shows markup as text and works by keyboard", async () => {
  const { harness, ui, page, press, sees } = await open();
  const markup = "<img src=x onerror=alert(1)>";
  const steps = {
    // Long enough to be drawn as a bar of its own.
    prepare: { name: markup, shell: `echo '${markup}'; sleep 1` },
    train: { after: ["prepare"], command: ["false"] },
  };
  await harness.client.groups.set("default", { parallel: 1 });
  await harness.ended(await harness.submit({ steps }));
  await page.getByRole("link", { name: /^1\.train .*failed/ }).focus();
  await page.keyboard.press("Home");
  await page.getByRole("tooltip").getByText(markup).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("log").getByText(markup).waitFor();
  expect(await page.locator("main img").count()).toBe(0);

  await page.keyboard.press("/");
  await page.keyboard.type("1\n");
  await page
    .getByRole("region", { name: "Steps" })
    .getByRole("link", { name: /train failed/ })
    .waitFor();
  expect(await page.locator(".graph path").count()).toBe(1);

  const params = { name: "nightly" };
  await cliText(["task", "add", "check", "--", "true"], harness);
  await harness.call("setSchedule", { params, body: { cron: "0 2 1 1 *", task: "check" } });
  await harness.call("fireSchedule", { params, body: {} });
  await page.keyboard.press("4");
  await page.getByRole("link", { name: "nightly" }).click();
  await page.getByRole("row", { name: /manual started t-1 2/ }).waitFor();
  await page
    .getByRole("region", { name: "Next firings" })
    .getByText(/^in \d/)
    .first()
    .waitFor();
  await press("Pause nightly");
  await sees("None while it is paused");

  await page.goto(`${ui.url}/runs/99`);
  await page.getByRole("alert").getByText(/99/).waitFor();
});

it("shows cards, a preemption and a reservation, requeues a run and edits a GPU cap", async () => {
  const { harness, ui, page, press, sees } = await open();
  const card = (index: number) => page.getByRole("listitem", { name: `GPU ${index}` });
  const { command } = harness.gate();
  await harness.submit({ name: "scavenger", gpus: 3, preemptible: true, grace: 0, command });
  await card(2).getByRole("link", { name: "1 scavenger" }).waitFor();
  await harness.submit({ name: "<i>urgent</i>", gpus: 1, priority: 1, timeout: "1h", command });
  await card(0).getByRole("link", { name: "2 <i>urgent</i>" }).waitFor();
  await card(1).getByRole("link", { name: "Reserved for 1" }).waitFor();
  await sees(/^Reserved for 1 scavenger: 1 slot and GPUs 0, 1, 2, by /);

  // By keyboard, as the bar may be too narrow to click.
  await page.getByRole("link", { name: "1 scavenger, preempted" }).press("Enter");
  await page.getByRole("row", { name: /Attempt 1 preempted 0 GPUs 0, 1, 2/ }).waitFor();
  await page
    .locator(".explanation")
    .getByText(/^starts by /)
    .waitFor();

  // Held, so that it does not take the cards while the other run queues again.
  await press("Hold 1");
  await harness.untilStatus("1", "held");
  await page.goto(`${ui.url}/runs/2`);
  await press("Requeue 2");
  await press("Requeue run");
  await page.getByRole("row", { name: /Attempt 1 requeued/ }).waitFor();
  await page.getByRole("row", { name: /Attempt 2 running/ }).waitFor();

  await page.goto(`${ui.url}/groups`);
  const fill = (label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
  await fill("Limit", "lab");
  await fill("Size", "2");
  await fill("GPUs of", "default");
  await press("Set");
  await page.getByRole("row", { name: "lab GPUs of default 1 / 2" }).waitFor();
  await sees("The cap lab allows 2 GPUs in default.");
  await press("Edit lab");
  await fill("Size", "3");
  await press("Set");
  await page.getByRole("row", { name: "lab GPUs of default 1 / 3" }).waitFor();
});

it("does not ask a deployment for its cards", async () => {
  const { page, sees } = await open();
  await page.getByRole("region", { name: "GPUs" }).waitFor();
  await page.route("**/v1/info", (route) =>
    route.fulfill({ json: { deployment: "Slotwise", hostProcesses: false, classes: [] } }),
  );
  await page.reload();
  await sees("Nothing is running or queued");
  expect(await page.getByRole("region", { name: "GPUs" }).count()).toBe(0);
  expect(await page.evaluate("performance.getEntries().some(({ name }) => name.endsWith('/v1/gpus'))")).toBe(false);
});

it("turns a stranger away, and outlasts a restart of the scheduler", async () => {
  const { harness, ui, browser, page, sees } = await open();
  const stranger = await browser.newPage();
  await stranger.goto(ui.url);
  await stranger.getByText("This browser is not signed in").waitFor();
  await stranger.goto(ui.link);
  await stranger.getByText("Nothing is running or queued").waitFor();
  await stranger.close();

  await harness.restart({}, () => sees(/No scheduler is running/));
  await expect.poll(() => page.getByRole("alert").count(), PATIENCE).toBe(0);
});

it("asks only about what is in view of 10,000 runs, and nothing while it is hidden", async () => {
  const { harness, ui, page, press, sees } = await open();
  await harness.client.groups.set("default", { parallel: 2 });
  const gate = harness.gate();
  await harness.submit({ command: gate.command, count: 10_000 });
  await Promise.all([harness.untilStatus("1.0", "running"), harness.untilStatus("1.1", "running")]);
  gate.open();
  await harness.untilStatus("1.2", "running");
  await page.reload();
  await page.getByRole("link", { name: /^1\.[01] .*succeeded/ }).waitFor();
  await page.getByText("Still reading").waitFor({ state: "hidden" });
  // Once the sweep has been stored and read, a whole look at it, from its first runs on, takes one request.
  await harness.local.idle();
  await page.waitForResponse(async (response) => {
    const look = response.url().includes("/v1/usage") && (await response.json());
    return look?.more === false && look.spans.length === 3;
  });

  await page.clock.install();
  await page.setViewportSize({ width: 1280, height: 500 });
  const asked: string[] = [];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  await page.goto(`${ui.url}/queue?unfold=yes`);
  await sees(/is behind 2 runs in the queue/);
  expect(await page.getByRole("region", { name: "Waiting" }).getByRole("row").count()).toBe(26);
  expect(new Set(asked.filter((path) => path.endsWith("/why"))).size).toBeLessThan(20);
  await press("Next");
  await page.getByRole("link", { name: "1.28", exact: true }).waitFor();

  // Counted in the page, so that no request is still on its way to being counted.
  await page.evaluate(`Object.defineProperty(document, "visibilityState", { value: "hidden", configurable: true });
    const send = fetch; window.polls = 0;
    window.fetch = (url, init) => { if (url.includes("status=")) polls++; return send(url, init); }; undefined`);
  await page.clock.runFor(60_000);
  expect(await page.evaluate("polls")).toBe(0);
  await page.evaluate("delete document.visibilityState");
  await page.clock.runFor(4_000);
  await expect.poll(() => page.evaluate("polls"), PATIENCE).toBeGreaterThan(0);
});
