// Remakes the pictures in docs/images. A real scheduler runs six made-up hours of `sleep` jobs while its clock is sped up.
// With a folder as its argument, it also saves each page there, in both themes and at two widths.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { SpecInput } from "../../shared/contract/schema/spec.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/contract/units.ts";
import { startHarness } from "../../test/support/local.ts";
import { endNow } from "./job-ends.ts";
import { PRUNED_SEARCH } from "./made-up-search.ts";
import { launchBrowser, startUi } from "./session.ts";

const SPEED = 360;
const LENGTH = 6 * HOUR - 4 * MINUTE;
const IMAGES = fileURLToPath(new URL("../../docs/images", import.meta.url));

const realNow = Date.now;
const start = realNow();
const passed = () => (realNow() - start) * SPEED;
Date.now = () => start + Math.min(passed(), LENGTH) + Math.floor(Math.max(0, passed() - LENGTH) / SPEED);

const cards = Array.from({ length: 15 }, (_, index) => `${index}:80GB`);
const harness = await startHarness({ gpus: cards.join(), takeTurns: true, passEvent: endNow });
const { client, submit } = harness;
const at = (minutes: number) => sleep(Math.max(0, minutes * MINUTE - passed()) / SPEED);
const seconds = (minutes: number) => (minutes * MINUTE) / SECOND / SPEED;

const LOG = `for i in 1 2 3 4 5 6; do printf '\\033[32mINFO\\033[0m epoch %s loss=0.%s\\n' $i $((97 - 9 * i)); done`;
/** A job of that many minutes. One that would outlast the picture stays running. */
function job(name: string, group: string, minutes: number, exitCode = 0): SpecInput {
  return { name, group, shell: `${LOG}; sleep ${minutes > 300 ? 600 : seconds(minutes)}; exit ${exitCode}` };
}
function sweep(name: string, group: string, minutes: number[], fails?: number): SpecInput {
  const lengths = minutes.map((each) => (each > 300 ? 600 : seconds(each))).join(" ");
  const reports = `echo "@slotwise {\\"acc\\": 0.$((812 + SLOTWISE_INDEX * 37 % 97))}"`;
  const shell = `${LOG}; set -- ${lengths}; shift $SLOTWISE_INDEX; sleep $1; ${reports}; [ $SLOTWISE_INDEX != ${fails ?? -1} ]`;
  return { name, group, shell, goal: "max:acc", sweep: { lr: minutes.map((_, index) => `${index + 1}e-4`) } };
}

async function work(): Promise<void> {
  await client.groups.set("h100", { parallel: 4, gpus: 2, env: { HF_HOME: "/data/hf" } });
  await client.groups.set("a10g", { parallel: 6, gpus: 1 });
  await client.groups.set("etl", { parallel: 2 });
  await submit({ ...job("pretrain-1b", "h100", 205), slots: 2 });
  await submit(sweep("sft-lr", "h100", [62, 75, 58, 24, 66, 71], 3));
  await submit(sweep("ablation", "a10g", [41, 55, 38, 62, 47, 33, 52, 44, 17, 58, 36, 49, 43, 39, 51, 35], 8));
  await submit(job("tokenize", "etl", 70));
  await at(25);
  await submit(job("dedupe", "etl", 95));
  await at(165);
  const steps = {
    fetch: job("fetch", "etl", 28),
    embed: { ...sweep("embed", "a10g", [34, 42, 31, 45, 38, 36]), after: ["fetch"] },
    stats: { ...job("stats", "etl", 48), after: ["fetch"] },
    index: { ...job("index", "etl", 999), after: ["embed"] },
    report: { ...job("report", "etl", 10), after: ["index", "stats"] },
  };
  await submit({ name: "nightly-index", steps } as SpecInput);
  await at(235);
  await submit({ ...job("dpo-7b", "h100", 999), slots: 2, env: { BATCH: "32" } });
  await submit(sweep("reward-model", "h100", [68, 83, 999, 999, 999, 999]));
  await submit(sweep("eval-suite", "a10g", [44, 52, 37, 61, 48, 40, 35, 46, ...Array(16).fill(999)]));
  await at(300);
  await submit(job("distill-1b", "h100", 999));
  await harness.call("addTask", { body: { ...job("eval", "etl", 35), name: "eval" } });
  await harness.call("setSchedule", { params: { name: "nightly-eval" }, body: { cron: "0 2 * * *", task: "eval" } });
  await harness.call("fireSchedule", { params: { name: "nightly-eval" }, body: {} });
  await at(LENGTH / MINUTE);
}

/** It runs once the clock is back to its real speed, and is not in the timeline's picture. */
async function search(): Promise<string> {
  await client.groups.set("search", { parallel: 7 });
  const id = await submit({ ...PRUNED_SEARCH, group: "search" });
  await harness.ended(id);
  return id;
}

const PAGES = [
  "",
  "queue",
  "runs",
  "runs/6",
  "runs/9",
  "runs/2.3",
  "runs/7?tab=environment",
  "groups",
  "schedules",
  "schedules/nightly-eval",
  "environment?group=h100",
  "usage?by=group",
];

async function photograph(folder: string | undefined): Promise<void> {
  const [ui, browser] = await Promise.all([startUi(harness.home), launchBrowser()]);
  try {
    const page = await browser.newPage({
      viewport: { width: 1360, height: 1250 },
      deviceScaleFactor: 1.2,
      locale: "en-GB",
    });
    await page.clock.setSystemTime(Date.now());
    const save = async (address: string, path: string) => {
      await page.goto(address, { waitUntil: "networkidle" });
      await page.locator("main .card").first().waitFor();
      await page.locator(".loading").first().waitFor({ state: "detached" });
      // The reasons in the queue come last, and the timeline looks a second time.
      await sleep(3 * SECOND);
      const [trouble] = await page.getByRole("alert").allInnerTexts();
      if (trouble) throw new Error(`The page for ${path} shows an error: ${trouble}`);
      await page.screenshot({ path });
    };
    await save(ui.link, join(IMAGES, "dashboard.png"));
    const searched = `runs/${await search()}`;
    await page.setViewportSize({ width: 1100, height: 1080 });
    await save(`${ui.url}/${searched}`, join(IMAGES, "sweep.png"));
    if (!folder) return;
    for (const [colorScheme, width] of [
      ["light", 1360],
      ["dark", 1360],
      ["dark", 420],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      for (const path of [...PAGES, searched]) {
        await save(
          `${ui.url}/${path}`,
          join(folder, `${path.replace(/\W/g, "-") || "timeline"}-${colorScheme}-${width}.png`),
        );
      }
    }
  } finally {
    await Promise.all([browser.close(), ui.stop()]);
  }
}

try {
  await work();
  await photograph(process.argv[2]);
} finally {
  await harness.close();
}
