import { expect, it } from "vitest";
import { report } from "../../test/support/reports.ts";
import { stopClock } from "./clock.ts";
import { OUT_OF_VIEW, open, PATIENCE } from "./page.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

function countRequests(page, route: RegExp): URL[] {
  const asked: URL[] = [];
  page.on("request", (request) => route.test(request.url()) && asked.push(new URL(request.url())));
  return asked;
}

it("follows a run's curves, asks for them only when it has reported, and says what they leave out", async () => {
  const { harness, ui, page } = await open();
  const gate = harness.gate();
  const many = `seq 3 700 | sed 's/.*/@slotwise {"step": &, "loss": 0.25}/'`;
  const rest = [many, `echo '@slotwise {"step": 701, "loss": NaN}'`, "echo '@slotwise {oops'"];
  const first = [report({ step: 1, loss: 2, [MARKUP]: MARKUP }), report({ step: 2, loss: 1.23456789 })];
  await harness.submit({ shell: [...first, `(${gate.shell})`, ...rest].join("; ") });
  await harness.until(async () => (await harness.run("1")).step === 2);
  const [series, headers] = [countRequests(page, /\/series/), countRequests(page, /\/runs\/1\?fold/)];
  const { until, shows } = await stopClock(page, `${ui.url}/runs/1`);
  const curve = (name: RegExp) => until(() => page.getByRole("img", { name }).count());
  await curve(/^loss by step: 2 points, from 1.2346 to 2; last 1.2346 at step 2$/);
  expect(await page.getByRole("region", { name: "Results" }).getByText(MARKUP).count()).toBe(2);
  expect(await page.locator("main img").count()).toBe(0);
  await until(async () => headers.length > 3);
  expect(series).toHaveLength(1);

  gate.open();
  await harness.ended("1");
  await shows("thinned · 1 point not finite");
  await curve(/last 0.25 at step (699|700)$/);
  await shows("1 malformed report stayed in the log only.");
});

it("ranks a sweep, sorts it by keyboard, draws it, and opens a run from a dot", async () => {
  const { harness, ui, page, press, sees } = await open();
  await harness.client.groups.set("default", { parallel: 1 });
  const prints = `printf '@slotwise {"step": 1, "acc": %s, "loss": 1}\\n' $SLOTWISE_PARAM_ACC`;
  const trials = [
    { lr: "1e-4", opt: "sgd", acc: "0.7" },
    { lr: "0.01", opt: MARKUP, acc: "0.9" },
    { lr: "1e-3", opt: "adam", acc: "0.2" },
  ];
  // The last one waits to be pruned.
  const shell = `${prints}; [ $SLOTWISE_INDEX != 2 ] || (${harness.gate().shell})`;
  await harness.ended(await harness.submit({ trials, shell, params: { data: "v2" }, goal: "max:acc", prune: true }));
  await page.goto(`${ui.url}/runs`);
  await page.getByRole("row", { name: /best acc 0.9 in 1.1 1 pruned/ }).waitFor();
  await page.goto(`${ui.url}/runs/1`);
  const table = page.getByRole("table", { name: "Parameters and results" });
  const order = (...ids: string[]) => expect.poll(() => table.getByRole("link").allInnerTexts(), PATIENCE).toEqual(ids);
  await order("1.1", "1.0", "1.2");
  await table.getByRole("row", { name: `1.1 best succeeded 0.9 0.9 0.01 ${MARKUP} 1 1` }).waitFor();
  await sees("All have data=v2");
  expect(await page.getByRole("table").count()).toBe(1);

  const heading = table.getByRole("columnheader", { name: "lr" });
  await heading.getByRole("button").press("Enter");
  await order("1.0", "1.2", "1.1");
  await page.keyboard.press("Space");
  await order("1.1", "1.2", "1.0");
  await page.reload();
  expect(await heading.getAttribute("aria-sort")).toBe("descending");
  await press("Pruned");
  await order("1.2");

  await page.getByRole("img", { name: /^acc by step: 3 curves, from 0.2 to 0.9; the best run, 1.1,/ }).waitFor();
  await page.locator("figcaption", { hasText: "acc by lr" }).getByText("log x").waitFor();
  await page.setViewportSize({ width: 390, height: 844 });
  await expect.poll(() => page.evaluate(OUT_OF_VIEW), PATIENCE).toEqual([]);
  await page.getByLabel("Metric").selectOption("loss");
  // All three have this loss, so only its category tells a dot from the others.
  const dots = page.getByRole("img", { name: /^loss by opt/ });
  await dots.hover({ position: { x: 180, y: 80 } });
  await sees("loss 1 at opt adam");
  await dots.click({ position: { x: 180, y: 80 } });
  await page.locator(".heading").getByText("pruned").waitFor();
  await sees(/pruned at step 1/);
});

it("pages a sweep of 10,000, and seldom reads it again where requests are billed", async () => {
  const { harness, ui, page, press } = await open();
  await harness.submit({ count: 2, command: ["true"], hold: true, goal: "min:loss" });
  // Real runs would take minutes to report.
  const runs = Array.from({ length: 10_000 }, (_, index) => ({
    id: `1.${index}`,
    status: "succeeded",
    pruned: false,
    step: 5,
    params: { lr: String(10 ** (-index / 2_000)) },
    results: { loss: index },
  }));
  const header = { ...(await harness.run("1")), status: "running", total: 10_000, counts: { running: 10_000 } };
  const info = { deployment: "Lab", hostProcesses: false, classes: [] };
  await page.route("**/v1/info", (route) => route.fulfill({ json: info }));
  await page.route("**/v1/runs/1?fold=true", (route) => route.fulfill({ json: header }));
  await page.route("**/v1/runs/1/series*", (route) => route.fulfill({ json: { series: [], cursor: null } }));
  await page.route("**/v1/runs/1/results*", (route) => {
    const isFirst = !route.request().url().includes("cursor");
    const part = isFirst ? { runs: runs.slice(0, 6_000), cursor: "6000" } : { runs: runs.slice(6_000), cursor: null };
    return route.fulfill({ json: { goal: "min:loss", best: "1.0", total: 10_000, ...part } });
  });
  const [rankings, series] = [countRequests(page, /\/results$/), countRequests(page, /\/series/)];
  const { until, shows } = await stopClock(page, `${ui.url}/runs/1`);
  await shows("1 to 25 of 10,000 runs");
  await until(async () => series.length);
  expect(series[0].searchParams.get("runs").split(",")).toHaveLength(30);
  await press("lr");
  await press("Next");
  await until(() => page.getByRole("link", { name: "1.9974" }).count());
  expect(await page.getByRole("row").count()).toBe(26);

  await page.clock.fastForward("15:00");
  await shows("A large sweep is read less often");
  expect(rankings).toHaveLength(1);
  await page.clock.fastForward("02:00");
  await until(async () => rankings.length === 2);
  Object.assign(header, { status: "succeeded", counts: { succeeded: 10_000 } });
  expect(await until(async () => rankings.length === 3)).toBeLessThanOrEqual(12);
});

it("says why steps were skipped, shows what a step took, and needs none of it from an older deployment", async () => {
  const { harness, ui, page, sees } = await open();
  await harness.client.groups.set("default", { parallel: 4 });
  const steps = {
    test: { shell: report({ acc: 0.5, model: MARKUP }) },
    measure: { count: 2, shell: report({ step: 1, speed: 3 }) },
    fetch: { shell: "exit 7", skipExitCode: 7 },
    publish: { after: ["test"], when: "steps.test.results.acc > 0.9", command: ["true"] },
    spread: { after: ["publish"], count: 2, command: ["true"] },
    tidy: { after: ["test", "spread"], always: true, command: ["echo", "{{steps.test.results.model}}"] },
  };
  await harness.ended(await harness.submit({ steps }));
  await page.goto(`${ui.url}/runs/1`);
  const graph = page.getByRole("region", { name: "Steps" });
  await graph.getByRole("link", { name: "fetch skipped by exit code 7" }).waitFor();
  await graph.getByRole("link", { name: "spread skipped by a condition" }).waitFor();
  await graph.getByText(/^publish did not run: .* is false, as steps.test.results.acc is 0.5/).waitFor();
  await graph.getByText(/^spread did not run: 1.publish, which it comes after/).waitFor();
  await graph.getByRole("link", { name: "publish when skipped by a condition" }).click();
  const decision = page.getByRole("region", { name: "From earlier steps" });
  await decision.getByText("steps.test.results.acc > 0.9").waitFor();
  await page.goto(`${ui.url}/runs/1.tidy`);
  await decision.getByRole("row", { name: `steps.test.results.model ${MARKUP}` }).waitFor();
  // A sweep that has no goal is known by what its runs report.
  await page.goto(`${ui.url}/runs/1.measure`);
  await page.getByRole("img", { name: "speed by step: 2 curves, from 3 to 3" }).waitFor();
  await page.getByRole("columnheader", { name: "speed" }).waitFor();

  const added =
    /^(results|step|pruned|malformedReports|reportNotices|inputs|bypassed|goal|best|minSucceeded|seedBase)$/;
  await page.route("**/v1/runs**", async (route) => {
    const text = await (await route.fetch()).text();
    await route.fulfill({ json: JSON.parse(text, (key, value) => (added.test(key) ? undefined : value)) });
  });
  const newRoutes = countRequests(page, /\/(results|series)/);
  for (const path of ["runs", "runs/1", "runs/1.measure", "runs/1.test"]) {
    await page.goto(`${ui.url}/${path}`);
    await page.getByRole("table").waitFor();
  }
  await sees("Log of attempt 1");
  expect(newRoutes).toEqual([]);
  await page.unrouteAll({ behavior: "ignoreErrors" });
});
