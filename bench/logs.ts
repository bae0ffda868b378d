import { execFileSync } from "node:child_process";
import { launchBrowser, startUi } from "../checks/browser/session.ts";
import { inScratch, median, milliseconds, printTable } from "./measure.ts";
import { CLI, startSlotwise } from "./schedulers.ts";

const ROUNDS = 9;
const LINE = "x".repeat(99);
const LAST = "the last line";
/** Looks at every frame. A locator would look less and less often. */
const UNTIL_LAST_LINE = `new Promise(function look(done) {
  if (document.querySelector(".log")?.lastChild?.textContent === "${LAST}") done();
  else requestAnimationFrame(() => look(done));
})`;
/** The small log still fills the page, so that both draw the same. */
const SIZES = { "100 KB": 1e5, "500 MB": 5e8 };

/** The two logs take turns, so that a busy moment slows both. */
async function compare(ids: string[], reach: (id: string) => unknown): Promise<number[]> {
  const times = ids.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, id] of ids.entries()) times[index]?.push(await milliseconds(() => reach(id)));
  }
  return times.map(median);
}

async function comparePages(home: string, ids: string[]): Promise<(number | string)[]> {
  const browser = await launchBrowser().catch(() => undefined);
  if (!browser) return ids.map(() => "no browser");
  const ui = await startUi(home);
  try {
    const page = await browser.newPage();
    await page.goto(ui.link);
    return await compare(ids, async (id) => {
      await page.goto(`${ui.url}/runs/${id}`);
      await page.evaluate(UNTIL_LAST_LINE);
    });
  } finally {
    await Promise.all([browser.close(), ui.stop()]);
  }
}

export function measureLogs(): Promise<void> {
  return inScratch(async (home) => {
    const { client, env, open, stop } = await startSlotwise(home);
    try {
      await open(1);
      const ids: string[] = [];
      for (const bytes of Object.values(SIZES)) {
        const { id } = await client.runs.submit({ shell: `yes ${LINE} | head -c ${bytes}; echo ${LAST}`, cwd: home });
        ids.push((await client.runs.wait(id)).id);
      }
      const tail = (id: string): void => {
        const text = execFileSync(process.execPath, [CLI, "logs", id, "--tail", "100", "--timestamps"], { env });
        if (!text.includes(LAST)) throw new Error(`the tail of run ${id} lacks its last line`);
      };
      printTable("Reaching the end of a log", [
        ["Milliseconds", ...Object.keys(SIZES)],
        ["`logs --tail 100 --timestamps`", ...(await compare(ids, tail))],
        ["Opening the run's page", ...(await comparePages(home, ids))],
      ]);
    } finally {
      await stop();
    }
  });
}
