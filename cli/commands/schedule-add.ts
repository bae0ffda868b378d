import type { Command } from "commander";
import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import {
  OVERLAPS,
  type ScheduleDefinition,
  scheduleSchema,
  type Trigger,
} from "../../shared/contract/schema/schedule.ts";
import { connect, runsOnThisMachine } from "../connect.ts";
import { collect, examples } from "../help.ts";
import { note, report, safe } from "../output.ts";
import { addSpecFlags, namingFlags, specFromFlags } from "../spec/flags.ts";
import { Folders } from "../spec/folders.ts";
import { warnOfHabits } from "../spec/warnings.ts";
import { parser } from "../values.ts";

const { shape } = scheduleSchema;

const OWN = [
  "cron",
  "every",
  "at",
  "timezone",
  "start",
  "end",
  "now",
  "overlap",
  "catchUp",
  "pauseAfterFailures",
  "task",
  "latestProject",
  "latestTag",
  "resolver",
] as const;

interface Options extends Pick<ScheduleDefinition, (typeof OWN)[number]> {
  on?: string;
  onProject?: string;
  onTag?: string[];
  onName?: string;
}

export function registerAdd(command: Command): void {
  command
    .optionsGroup("When (one of the first four):")
    .option("--cron <expression>", "Five fields for Unix cron, six for EventBridge's")
    .option("--every <duration>", "First after one interval, or at --start", parser("--every", shape.every))
    .option("--at <time>", "Once")
    .option("--on <event>", "task.saved, task.tagged, run.ended, run.STATUS or a custom event's type")
    .option("--on-project <name>", "Only for tasks or runs in this project")
    .option("--on-tag <tag>", "Only for those with this tag (repeatable)", collect)
    .option("--on-name <name>", "Only for those so named")
    .option("--timezone <zone>", "An IANA zone for the cron and the times (default: UTC)")
    .option("--start <time>", "Not before this")
    .option("--end <time>", "Not after this")
    .option("--now", "Also fire once on creation")
    .optionsGroup("Which task (one of these):")
    .option("--task <id>", "This task; a name stands for the newest so named")
    .option("--latest-project <name>", "The newest in this project")
    .option("--latest-tag <tag>", "The newest with this tag (repeatable; combines with the project)", collect)
    .option("--resolver <name>", "The one that this function answers with")
    .optionsGroup("Policy:")
    .option("--overlap <policy>", `${OVERLAPS.join(", ")} (default: allow)`, parser("--overlap", shape.overlap))
    .option(
      "--catch-up <duration>",
      "Skip a firing later than this (default: 24h)",
      parser("--catch-up", shape.catchUp),
    )
    .option(
      "--pause-after-failures <n>",
      "Pause after this many failures in a row",
      parser("--pause-after-failures", shape.pauseAfterFailures),
    )
    .addHelpText(
      "after",
      examples(
        "schedule add nightly --cron '0 2 * * *' --timezone Europe/Paris --latest-tag prod --overlap skip",
        "schedule add evaluate --on run.succeeded --on-name train --task evaluate --param 'run={{event.detail.id}}'",
      ),
    );
  addSpecFlags(command).action(add);
}

async function add(name: string, options: Options, command: Command): Promise<void> {
  const client = connect();
  const folders = new Folders(client);
  const spec = await specFromFlags(command, [], { hostProcesses: await runsOnThisMachine(client), folders });
  const own = Object.fromEntries(
    OWN.flatMap((field) => (options[field] === undefined ? [] : [[field, options[field]]])),
  );
  const definition = { ...spec, ...own, on: triggerOf(options) };
  await folders.settleSchedule(definition);
  const saved = await namingFlags(command, client.schedules.set(name, definition));
  warnOfHabits(definition, folders);
  const verb = { created: "Created", updated: "Replaced", unchanged: "No change to" }[saved.outcome];
  const next = saved.paused ? " It is paused." : saved.nextTimes[0] ? ` Next: ${saved.nextTimes[0]}.` : "";
  report(saved, () => safe(`${verb} ${name}. ${saved.description}.${next}`));
  if (options.now && saved.outcome !== "created")
    note(`--now applies only on creation; use \`slotwise schedule fire ${name}\`.`);
}

function triggerOf({ on, onProject, onTag, onName }: Options): Trigger | undefined {
  if (on === undefined && (onProject ?? onTag ?? onName) !== undefined) {
    throw new Refusal("--on-project, --on-tag and --on-name filter an event, so they need --on");
  }
  if (on === undefined) return undefined;
  if (!on.trim().startsWith("{")) return { event: on, project: onProject, tags: onTag, name: onName };
  try {
    return { pattern: JSON.parse(on) };
  } catch (error) {
    throw new Refusal(`--on: a pattern must be JSON: ${messageOf(error)}`);
  }
}
