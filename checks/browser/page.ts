import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { type HarnessOptions, useLocal } from "../../test/support/local.ts";
import { launchBrowser, startUi } from "./session.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

export const PATIENCE = { timeout: 30_000 };

/** A scheduler, its dashboard, and a signed-in page. A script error or a breach of the page's policy fails the test. */
export async function open(options: HarnessOptions = {}) {
  const harness = await useLocal({ gpus: "0:24GB,1:24GB,2:24GB", ...options });
  const ui = await startUi(harness.home);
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
    expect(faults).toEqual([]);
  });
  await page.goto(ui.link);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const sees = (text: string | RegExp) => page.getByText(text).first().waitFor();
  return { harness, ui, browser, page, press, sees };
}
