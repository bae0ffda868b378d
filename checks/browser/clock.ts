import type { Page } from "playwright-core";
import { expect } from "vitest";
import { PATIENCE } from "./page.ts";

const STEP = 500;

// A request counts as open until the page has its body, after which only the page's timers stand before a drawing.
const COUNT_REQUESTS = `{
  const send = fetch;
  window.openRequests = 0;
  window.fetch = async (...request) => {
    openRequests++;
    try {
      const response = await send(...request);
      const text = await response.text();
      return Object.assign(response, { json: async () => JSON.parse(text) });
    } finally {
      openRequests--;
    }
  };
}`;

/**
 * Loads `url` with a clock that moves only in `until`, and there only while no request is open. So the seconds that
 * `until` returns are those that the page chose to wait, however slow the machine is.
 */
export async function stopClock(page: Page, url = page.url()) {
  await page.addInitScript(COUNT_REQUESTS);
  await page.clock.install({ time: Date.now() - 3_600_000 });
  await page.clock.pauseAt(Date.now());
  await page.goto(url);
  const until = async (check: () => Promise<unknown>): Promise<number> => {
    let waited = 0;
    const step = async () => {
      if ((await page.evaluate("openRequests")) !== 0) return false;
      if (await check()) return true;
      await page.clock.runFor(STEP);
      waited += STEP;
      return false;
    };
    await expect.poll(step, { ...PATIENCE, interval: 5, message: String(check) }).toBe(true);
    return waited / 1_000;
  };
  const shows = (text: string | RegExp) => until(() => page.getByText(text).count());
  return { until, shows };
}
