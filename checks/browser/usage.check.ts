import type { Page } from "playwright-core";
import { expect, it, onTestFinished, vi } from "vitest";
import type { SpecInput } from "../../shared/contract/schema/spec.ts";
import { HOUR } from "../../shared/contract/units.ts";
import { endNow } from "./job-ends.ts";
import { open, PATIENCE } from "./page.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

/** Real runs in March 2031, on a clock that jumps. An A100 costs $2 an hour, and an L4 $0.50. */
async function openMarch() {
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.parse("2031-02-28T10:00Z"));
  onTestFinished(() => now.mockRestore());
  const admin = await open({
    gpus: "0:80GB:a100,1:80GB:a100,2:24GB:l4",
    passEvent: endNow,
  });
  const { harness, addUser } = admin;
  const [alice, bob] = [await addUser("alice"), await addUser("bob")];
  await harness.call("setPolicy", { body: { gpuPrices: { a100: 2, l4: 0.5 } } });
  await harness.client.groups.set("eval", { parallel: 1 });
  const work = async (user: typeof alice, from: string, hours: number, spec: SpecInput) => {
    now.mockReturnValue(Date.parse(from));
    const id = await user.submit({ ...spec, command: harness.gate().command, grace: 0 });
    await harness.untilStatus(id, "running");
    now.mockReturnValue(Date.parse(from) + hours * HOUR);
    await user.call("cancelRun", { params: { id }, body: {} });
    await harness.ended(id);
    await harness.local.idle();
  };
  await work(bob, "2031-02-28T10:00Z", 1, { gpus: 1, gpuType: "l4" });
  await work(alice, "2031-03-01T22:00Z", 3, { gpus: 2, gpuType: "a100", project: MARKUP });
  await work(bob, "2031-03-04T01:00Z", 9, { gpus: 1, gpuType: "l4", group: "eval" });
  const viewer = await (await addUser("vera", "viewer")).signIn();
  await viewer.page.clock.setFixedTime(Date.now());
  return { ...viewer, harness, bob };
}

async function rowsOf(page: Page, table: string): Promise<string[]> {
  return (await page.locator(`.${table} tbody tr`).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** How many of the chart's pixels have each colour of the legend. */
function paint(page: Page): Promise<number[]> {
  return page.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [...document.querySelectorAll(".totals .swatch")].map((swatch) => {
      const colour = getComputedStyle(swatch).backgroundColor.match(/\d+/g).map(Number);
      return data.filter((_, at) => at % 4 === 0 && colour.every((part, band) => data[at + band] === part)).length;
    });
  });
}

/** The area of the first series over that of the second. */
async function expectRatio(page: Page, ratio: number): Promise<void> {
  const error = async () => {
    const [first, second] = await paint(page);
    return Math.abs(first / second / ratio - 1);
  };
  await expect.poll(error, PATIENCE).toBeLessThan(0.05);
}

it("charts usage by each column and in both units, by keyboard and pointer and in both themes", async () => {
  const { ui, page, press, sees } = await openMarch();
  const totals = () => expect.poll(() => rowsOf(page, "totals"), PATIENCE);
  await sees("Nothing is running or queued");
  await page.keyboard.press("7");
  await totals().toEqual(["bob 9.0 $4.50 60%", "alice 6.0 $12.00 40%", "Total 15.0 $16.50"]);
  await sees(/Dollars are estimates.*UTC/);
  await expectRatio(page, 9 / 6);
  await page.emulateMedia({ colorScheme: "dark" });
  await expectRatio(page, 9 / 6);
  await page.getByLabel("Theme").selectOption("light");
  await expectRatio(page, 9 / 6);

  // The run that crossed midnight UTC is on both days, and a day without usage has its place.
  await page.getByRole("button", { name: "Dollars" }).focus();
  const chart = page.getByRole("slider", { name: "GPU hours by day" });
  for (const [key, said] of [
    ["Tab", "Mar 4: 9.0 GPU hours, bob 9.0"],
    ["ArrowLeft", "Mar 3: 0 GPU hours"],
    ["Home", "Mar 1: 4.0 GPU hours, alice 4.0"],
    ["ArrowLeft", "Mar 1: 4.0 GPU hours, alice 4.0"],
    ["ArrowRight", "Mar 2: 2.0 GPU hours, alice 2.0"],
  ]) {
    await page.keyboard.press(key);
    await expect.poll(() => chart.getAttribute("aria-valuetext"), PATIENCE).toBe(said);
  }
  await chart.getByText("Mar 2: 2.0 GPU hours").waitFor();

  await press("Dollars");
  await totals().toEqual(["alice 6.0 $12.00 73%", "bob 9.0 $4.50 27%", "Total 15.0 $16.50"]);
  await expectRatio(page, 12 / 4.5);
  await press("GPU type");
  await totals().toEqual(["a100 6.0 $12.00 73%", "l4 9.0 $4.50 27%", "Total 15.0 $16.50"]);
  await press("Group");
  await totals().toEqual(["default 6.0 $12.00 73%", "eval 9.0 $4.50 27%", "Total 15.0 $16.50"]);
  await press("Project");
  await totals().toEqual([`${MARKUP} 6.0 $12.00 73%`, "(no project) 9.0 $4.50 27%", "Total 15.0 $16.50"]);
  await page.getByRole("slider").hover({ position: { x: 100, y: 100 } });
  await page.locator(".tip", { hasText: "Mar 1: $8.00" }).getByText(MARKUP).waitFor();
  expect(await page.locator("main img").count()).toBe(0);

  await page.getByLabel("Period").selectOption("February 2031");
  await page.reload();
  await totals().toEqual(["(no project) 1.0 $0.50 100%"]);
  await page.getByLabel("Period").selectOption("Last 7 days");
  await totals().toContain("Total 16.0 $17.00");
  await page.getByLabel("Period").selectOption("December 2030");
  await sees("No usage from Dec 1, 2030 to Dec 31, 2030");
  await page.goto(`${ui.url}/usage?period=2031-13`);
  await page.getByRole("alert").getByText("a month such as").waitFor();
});

it("draws each budget's bar, follows a raise, and fits a narrow screen", async () => {
  const { harness, ui, page, sees, bob } = await openMarch();
  const setBudget = (name: string, body: object) => harness.call("setBudget", { params: { name }, body });
  await setBudget("alice", { usd: 10, per: "month", user: "alice", project: MARKUP });
  await setBudget("all", { usd: 66, per: "month" });
  // biome-ignore lint/suspicious/noThenProperty: it is a budget's field
  await setBudget("eval", { gpuHours: 9.01, per: "day", group: "eval", then: "stop" });
  await setBudget("none", { gpuHours: 0, per: "week", user: "vera" });
  await page.goto(`${ui.url}/usage`);
  const budgets = () => expect.poll(() => rowsOf(page, "budgets"), PATIENCE);
  await budgets().toEqual([
    `alice user alice, project ${MARKUP} spent $12.00 of $10 a month runs wait Apr 1`,
    "all all runs 25% $16.50 of $66 a month runs wait Apr 1",
    "eval group eval 99% 9.0 of 9.01 GPU hours a day runs are stopped Mar 5",
    "none user vera spent 0 of 0 GPU hours a week runs wait Mar 10",
  ]);
  const filled = (name: string) =>
    page.getByRole("meter", { name }).evaluate((bar) => bar.firstElementChild.clientWidth / bar.clientWidth);
  expect(await filled("all")).toBeCloseTo(0.25, 1);
  expect(await filled("alice")).toBe(1);
  await setBudget("alice", { usd: 23.5, per: "month", user: "alice" });
  await budgets().toContain("alice user alice 51% $12.00 of $23.50 a month runs wait Apr 1");

  await page.setViewportSize({ width: 360, height: 740 });
  const beyondEdge = () =>
    page
      .locator(".top > *, nav a, canvas, td, .segments")
      .evaluateAll((all) => all.filter((each) => each.getBoundingClientRect().right > innerWidth).length);
  await expect.poll(beyondEdge, PATIENCE).toBe(0);
  await expectRatio(page, 9 / 6);

  await setBudget("all", { usd: 1, per: "month" });
  await page.goto(`${ui.url}/runs/${await bob.submit({ gpus: 1, command: ["true"] })}`);
  await sees(/the budget all is spent.* until (Mar 31|Apr 1), \d\d:/);
});

it("tells one person why there are no dollars", async () => {
  const { harness, ui, page, press, sees } = await open();
  await page.goto(`${ui.url}/usage`);
  await sees(/^No usage from/);
  await harness.ended(await harness.submit({ gpus: 1, project: "thesis", shell: "sleep 0.2" }));
  await page.getByRole("row", { name: /^thesis/ }).waitFor();
  await page.getByRole("slider").waitFor();
  await press("Dollars");
  await sees("slotwise policy set --gpu-price USD");
});
