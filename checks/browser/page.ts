import type { Browser } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { type HarnessOptions, useLocal } from "../../test/support/local.ts";
import { startApiGateway, withAwsAdapters } from "./deployment.ts";
import { launchBrowser, startUi } from "./session.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** The tests that Firefox's driver cannot carry out, by a part of their name. */
const BEYOND_FIREFOX = {
  "acts once on a double click": "its driver ignores clickCount",
  "edits a GPU cap": "its driver's fill appends to a number field",
  "downloads the whole log": "its driver does not report the download of a blob",
};
beforeEach(({ task, skip }) => {
  if (process.env.SLOTWISE_TEST_BROWSER !== "firefox") return;
  for (const [name, reason] of Object.entries(BEYOND_FIREFOX)) skip(task.name.includes(name), reason);
});

const ADAPTERS = process.env.SLOTWISE_TEST_ADAPTERS;
if (ADAPTERS && ADAPTERS !== "aws") throw new Error(`SLOTWISE_TEST_ADAPTERS: expected aws, not ${ADAPTERS}`);

export const PATIENCE = { timeout: 30_000 };

/** A scheduler, its dashboard, and a signed-in page. A script error or a breach of the page's policy fails the test. */
export async function open(options: HarnessOptions = {}) {
  const harness = await useLocal({ gpus: "0:24GB,1:24GB,2:24GB", ...(ADAPTERS ? withAwsAdapters(options) : options) });
  const gateway = ADAPTERS ? await startApiGateway(harness.home) : undefined;
  const ui = await startUi(harness.home, gateway?.ui);
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  onTestFinished(async () => {
    await Promise.all([context.close(), ui.stop()]);
    gateway?.close();
    expect(faults).toEqual([]);
  });
  await page.goto(ui.link);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const sees = (text: string | RegExp) => page.getByText(text).first().waitFor();
  return { harness, ui, browser, page, press, sees };
}
