import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { integer, name as nameSchema } from "../../shared/contract/schema/fields.ts";
import {
  type BackfillRequest,
  backfillSchema,
  OVERLAPS,
  scheduleBounds,
} from "../../shared/contract/schema/schedule.ts";
import { counted } from "../../shared/contract/units.ts";
import { previewTimes } from "../../shared/rules/schedules/rule.ts";
import { formatTime, readTime, readZone, wallTimeOf } from "../../shared/rules/schedules/zones.ts";
import { connect } from "../connect.ts";
import { markFailed } from "../exit.ts";
import { examples } from "../help.ts";
import { note, report, safe, wantsJson } from "../output.ts";
import { ownersMatter, withOwnerIfItMatters } from "../owners.ts";
import { parser } from "../values.ts";
import { firingSentence, scheduleDetails, scheduleTable } from "../views/schedule.ts";
import { registerAdd } from "./schedule-add.ts";

export function register(program: Command): void {
  const schedule = program
    .command("schedule")
    .description("Manage schedules: run a task on a timer or on an event")
    .addHelpText(
      "after",
      examples("schedule add nightly --cron '0 2 * * *' --latest-tag prod", "schedule show nightly"),
    );
  const named = (verb: string, description: string) =>
    schedule.command(verb).description(description).argument("<name>", "The schedule", parser("schedule", nameSchema));

  registerAdd(named("add", "Create a schedule, or replace its definition"));
  schedule
    .command("list")
    .description("List schedules and their next times")
    .action(async () => {
      const client = connect();
      const schedules = await client.schedules.list();
      const hasOwners = !wantsJson() && (await ownersMatter(client, schedules));
      report({ schedules }, () => scheduleTable(schedules, hasOwners));
      if (schedules.length === 0 && !wantsJson()) note("No schedules.");
    });
  named("show", "Show a schedule, its next times and its firings")
    .option("--all", "Every firing, not only the latest")
    .action(show);
  named("pause", "Stop a schedule from firing; its runs go on").action(async (name: string) => {
    report(await connect().schedules.pause(name), () => `Paused ${name}. Its runs go on.`);
  });
  named("resume", "Let a paused schedule fire again").action(async (name: string) => {
    const resumed = await connect().schedules.resume(name);
    report(resumed, () => `Resumed ${name}.${resumed.nextTimes[0] ? ` Next: ${resumed.nextTimes[0]}.` : ""}`);
  });
  named("remove", "Remove a schedule; its runs go on").action(async (name: string) => {
    report(await connect().schedules.remove(name), () => `Removed ${name}.`);
  });
  named("fire", "Deliver a firing by hand")
    .option("--at <time>", "Its scheduled time; each time fires once (default: now)")
    .action(fire);
  named("backfill", "Fire for each of a schedule's times in a range")
    .requiredOption("--from <time>", "The start of the range, included")
    .requiredOption("--to <time>", "The end of the range, included, or `now`")
    .option(
      "--overlap <policy>",
      `${OVERLAPS.join(", ")} (default: allow if the schedule's is, else buffer-all)`,
      parser("--overlap", backfillSchema.shape.overlap),
    )
    .action(backfill);
  schedule
    .command("preview")
    .description("List a cron expression's next times; no scheduler is needed")
    .argument("<expression>", "Five fields for Unix cron, six for EventBridge's; quote it")
    .option("--timezone <zone>", "An IANA zone (default: UTC)")
    .option("--from <time>", "List the times after this one (default: now)")
    .option("--count <n>", "How many (default: 5)", parser("--count", integer(1, scheduleBounds.preview)))
    .addHelpText("after", examples("schedule preview '30 2 * * mon-fri' --timezone Europe/Paris"))
    .action(preview);
}

const FIRINGS_SHOWN = 20;

async function show(name: string, { all }: { all?: boolean }): Promise<void> {
  const client = connect();
  const { schedules } = client;
  const detail = await schedules.get(name);
  if (all) {
    Object.assign(detail, { firings: [], cursor: null });
    for await (const firing of schedules.firings(name)) detail.firings.push(firing);
  }
  const shown = all ? detail.firings : detail.firings.slice(0, FIRINGS_SHOWN);
  const described = wantsJson() ? detail : await withOwnerIfItMatters(client, detail);
  report(detail, () => scheduleDetails({ ...described, firings: shown }));
  if (shown.length < detail.firings.length && !wantsJson()) note("--all shows the earlier firings too.");
}

/** A stop takes up to 30 seconds. */
const CANCEL_MILLISECONDS = 60_000;

async function fire(name: string, { at }: { at?: string }): Promise<void> {
  const { schedules } = connect();
  let firing = await schedules.fire(name, { at });
  if (firing.status === "buffered" && (await schedules.get(name)).overlap === "cancel-other") {
    note("Waiting for the run before it to stop.");
    const deadline = Date.now() + CANCEL_MILLISECONDS;
    while ((firing.status === "buffered" && Date.now() < deadline) || firing.status === "pending") {
      await sleep(200);
      firing = await schedules.firing(firing.id);
    }
  }
  report(firing, () => safe(firingSentence(firing)));
  if (firing.status === "failed") markFailed();
}

async function backfill(name: string, { from, to, overlap }: BackfillRequest): Promise<void> {
  const { schedules } = connect();
  let progress = await schedules.backfill(name, { from, to, overlap });
  note(`Backfilling ${counted(progress.total, "time")}. Ctrl-C stops the waiting, not the backfill.`);
  for (let pause = 50; progress.status === "running"; pause = Math.min(pause * 1.5, 2_000)) {
    await sleep(pause);
    progress = await schedules.getBackfill(progress.id);
  }
  const rest = {
    done: "",
    running: "",
    waiting: " The rest follow as the buffer empties.",
    stopped: " The schedule was removed.",
  };
  const counts = Object.entries(progress.counts).map(
    ([outcome, count]) => `${count} ${outcome === "earlier" ? "had fired before" : outcome}`,
  );
  report(
    progress,
    () =>
      `Delivered ${progress.delivered} of ${progress.total}${counts.length > 0 ? `: ${counts.join(", ")}` : ""}.${rest[progress.status]} \`slotwise schedule show ${name}\` lists the firings.`,
  );
  if (progress.status === "stopped" || progress.counts.failed) markFailed();
}

function preview(
  cron: string,
  { timezone, from, count = 5 }: { timezone?: string; from?: string; count?: number },
): void {
  const zone = readZone(timezone);
  const view = previewTimes(
    { cron, timezone },
    from === undefined ? Date.now() : readTime("--from", from, zone),
    count,
  );
  const withLocal = (time: string): string => {
    const wall = new Date(wallTimeOf(Date.parse(time), zone));
    const local = zone === "UTC" ? "" : ` ${formatTime(wall.getTime()).slice(0, 16).replace("T", " ")} in ${zone}`;
    return `${time}  ${wall.toUTCString().slice(0, 3)}${local}`;
  };
  report(view, () => [view.description, ...view.times.map(withLocal)].join("\n"));
}
