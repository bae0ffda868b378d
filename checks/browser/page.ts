import type { Browser } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { createClient } from "../../client/index.ts";
import type { Role } from "../../shared/contract/schema/role.ts";
import type { SpecInput } from "../../shared/contract/schema/spec.ts";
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

/** A scheduler, its dashboard, and a page that is signed in as its admin. */
export async function open(options: HarnessOptions = {}) {
  const harness = await useLocal({ gpus: "0:24GB,1:24GB,2:24GB", ...(ADAPTERS ? withAwsAdapters(options) : options) });
  const gateway = ADAPTERS ? await startApiGateway(harness) : undefined;
  onTestFinished(() => gateway?.close());

  /** Adds a user, who has their own client and can open their own dashboard: by a token, or by an SSO session. */
  async function addUser(name: string, role: Role = "member") {
    const { token } = await harness.call("addUser", { body: { name, role } });
    const { call } = createClient({ home: harness.home, token, env: {} });
    const ownUi = gateway?.uiOf(name) ?? { env: { SLOTWISE_URL: harness.local.url, SLOTWISE_TOKEN: token } };
    return {
      call,
      submit: async (body: SpecInput) => (await call("submitRun", { body })).id,
      signIn: () => signIn(harness.home, ownUi),
    };
  }
  return { harness, browser, addUser, ...(await signIn(harness.home, gateway?.uiOf())) };
}

/** A script error or a breach of the page's policy fails the test. */
async function signIn(home: string, options: Parameters<typeof startUi>[1]) {
  const ui = await startUi(home, options);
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
  return { ui, page, press, sees };
}

/** A script that lists what reaches past the sides of the window. */
export const OUT_OF_VIEW = `[...document.querySelectorAll("main :is(td, dd, h1, h3, button, select, input, textarea, .badge)")]
  .filter((element) => !element.closest(".graph") && element.checkVisibility())
  .filter((element) => element.getBoundingClientRect().right > innerWidth || element.getBoundingClientRect().left < 0)
  .map((element) => element.outerHTML.slice(0, 120))
  .concat(document.documentElement.scrollWidth > innerWidth ? ["the page"] : [])`;
