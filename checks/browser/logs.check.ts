import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { open, PATIENCE } from "./page.ts";

/** The page of a new run, whose script can wait at `pause` until the test calls `proceed`. */
async function openRun(script: (pause: string) => string) {
  const session = await open();
  const { harness, ui, page } = session;
  const gate = harness.gate();
  const id = await harness.submit({ shell: script(`(${gate.shell})`) });
  await page.goto(`${ui.url}/runs/${id}`);
  const log = page.getByRole("log");
  const line = (text: string) => log.getByText(text, { exact: true });
  const lines = () => log.locator("> div").allTextContents();
  /** Whether the log is scrolled so that this line is in its box. */
  const inView = async (text: string) => {
    const [box, row] = [await log.boundingBox(), await line(text).boundingBox()];
    return row.y >= box.y && row.y + row.height <= box.y + box.height;
  };
  return { ...session, id, log, line, lines, inView, proceed: () => gate.open() };
}

it("loses no line among progress bars, and keeps a colour over lines", async () => {
  const epoch = `printf 'batch %s\\r' 1 2 3 4 5 6 7 8 9 10; echo "epoch $epoch"`;
  const { page, log, line, lines, proceed, sees } = await openRun(
    (pause) => `for epoch in 1 2 3 4 5 6 7 8 9 10; do
      case $epoch in 2|5) printf 'batch 0\\r'; echo "epoch $epoch.0"; printf 'batch 0\\r'; ${pause};; esac; ${epoch}
    done; printf '\\033[31mred\\nstill red\\033[0m\\nplain\\n'`,
  );
  for (const reached of ["epoch 2.0", "epoch 5.0"]) {
    await line(reached).waitFor();
    proceed();
  }
  await sees("The log is complete.");
  const epochs = [1, "2.0", 2, 3, 4, "5.0", 5, 6, 7, 8, 9, 10].map((number) => `epoch ${number}`);
  expect(await lines()).toEqual([...epochs, "red", "still red", "plain"]);
  expect(await log.locator(".ansi-red").allTextContents()).toEqual(["red", "still red"]);
  const followed = await log.innerHTML();
  await page.reload();
  await line("plain").waitFor();
  const withoutKeys = (html: string) => html.replace(/ data-key="[^"]*"/g, "");
  expect(withoutKeys(await log.innerHTML())).toBe(withoutKeys(followed));
});

it("goes to the end of a burst without reading it all, as a reload does", async () => {
  const { harness, id, page, line, lines, inView, proceed, sees } = await openRun(
    (pause) => `echo one; ${pause}; seq 200000`,
  );
  await line("one").waitFor();
  await sees("Live.");
  // The page's next request waits for the whole burst, so that the count is the same on any machine.
  const asked: string[] = [];
  await page.route(/\/logs\?/, async (route) => {
    await harness.ended(id);
    asked.push(route.request().url());
    await route.continue();
  });
  proceed();
  await line("200000").waitFor();
  expect(await inView("200000")).toBe(true);
  const untilTail = asked.findIndex((url) => url.includes("tail="));
  expect(untilTail).toBeLessThanOrEqual(5);
  expect(await lines()).toHaveLength(1_000);

  asked.length = 0;
  await page.reload();
  await line("200000").waitFor();
  expect(asked[0]).toContain("tail=");
  expect(await lines()).toHaveLength(1_000);
});

it("loads earlier parts, searches the whole log and keeps the keyboard's focus", async () => {
  const { harness, id, page, log, line, lines, inView, press, sees } = await openRun(
    () => "echo 'a Needle (1)'; seq 11000; echo 'needle (2)'; seq 11001 14000",
  );
  await harness.ended(id);
  await page.reload();
  await line("14000").waitFor();
  await press("Load earlier");
  await line("12001").waitFor();
  expect([(await lines()).length, await inView("13001")]).toEqual([2_000, true]);

  const current = () => log.locator("[aria-current]").allTextContents();
  await page.getByLabel("Search the log").fill("needle (");
  for (const match of ["needle (2)", "a Needle (1)"]) {
    await page.keyboard.press("Enter");
    await expect.poll(current, PATIENCE).toEqual([match]);
    expect(await inView(match)).toBe(true);
  }
  expect(await log.locator("[aria-current] mark").textContent()).toBe("Needle (");
  await sees("Later lines are not shown.");
  await press("Find earlier");
  await sees("No earlier line has a match.");
  expect(await log.locator("[aria-current]").getAttribute("data-line")).toBe("1");
  await press("Find later");
  await expect.poll(current, PATIENCE).toEqual(["needle (2)"]);
  expect(await log.locator("[aria-current]").getAttribute("data-line")).toBe("11002");

  await page.getByRole("button", { name: "Go to the end" }).press("Enter");
  await line("14000").waitFor();
  await page.getByRole("button", { name: "Go to the end", disabled: true }).waitFor();
  expect(await inView("14000")).toBe(true);
  expect(await page.evaluate("document.activeElement.textContent")).toBe("Go to the end");
});

it("downloads the whole log, of which it shows the end", async () => {
  const { harness, id, page, line, press } = await openRun(() => "printf '1%%\\r2%%\\n'; seq 12000");
  await harness.ended(id);
  await page.reload();
  await line("12000").waitFor();
  const [saved] = await Promise.all([page.waitForEvent("download"), press("Download")]);
  expect(saved.suggestedFilename()).toBe("run-1-attempt-1.log");
  const text = readFileSync(await saved.path(), "utf8").split("\n");
  expect([text.length, text[0], text[6_000], text.at(-2)]).toEqual([12_002, "1%\r2%", "6000", "12000"]);
});

it("keeps the place of somebody who has scrolled up, and says that it has stopped following", async () => {
  const { page, log, line, inView, press, proceed, sees } = await openRun(
    (pause) => `seq 200; ${pause}; seq 201 30000; ${pause}`,
  );
  await line("200").waitFor();
  await log.evaluate((box) => box.scrollTo(0, 0));
  await page.getByRole("button", { name: "Go to the end", disabled: false }).waitFor();
  proceed();
  await sees("Later lines are not shown.");
  expect(await inView("1")).toBe(true);
  await press("Go to the end");
  await line("30000").waitFor();
  expect(await inView("30000")).toBe(true);
  await sees("Live.");
});

it("quotes a job's last line as it is, and fits a log with its times on a phone", async () => {
  const last = 'no `a" and `b` here';
  const { page, log, line } = await openRun(() => `seq 2000; echo ${"x".repeat(300)}; echo '${last}'; exit 1`);
  const banner = page.locator(".explanation", { hasText: "after printing" });
  expect(await banner.textContent()).toContain(JSON.stringify(last));
  expect((await banner.locator("code").first().textContent()).startsWith("slotwise logs 1")).toBe(true);

  await page.setViewportSize({ width: 390, height: 800 });
  await line(last).waitFor();
  await page.getByLabel("Times").check();
  expect(await line(last).getAttribute("data-time")).toMatch(/\d\d:\d\d:\d\d|not known/);
  const card = page.getByRole("region", { name: /^Log of attempt/ });
  const rightEdges = await card
    .locator("button, input, .log")
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().right));
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(390);
  expect(await log.evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
});
