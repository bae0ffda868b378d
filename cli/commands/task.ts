import type { Command } from "commander";
import type { TaskSummary } from "../../shared/contract/api/task-routes.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { taskName } from "../../shared/contract/schema/task.ts";
import { connect, jobHostOf } from "../connect.ts";
import { collect, examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, report, safeLines, wantsJson } from "../output.ts";
import { ownersMatter, withOwnerIfItMatters } from "../owners.ts";
import { withCaller } from "../spec/caller.ts";
import { addSpecFlags, namesWork, namingFlags, specFromFlags } from "../spec/flags.ts";
import { Folders } from "../spec/folders.ts";
import { warnOfHabits } from "../spec/warnings.ts";
import { details, table } from "../table.ts";
import { parser } from "../values.ts";

export function register(program: Command): void {
  const task = program
    .command("task")
    .description("Manage tasks: saved specs that schedules and runs start from")
    .addHelpText(
      "after",
      examples("task add train --project vision --tag prod -- python train.py", "run --task train"),
    );
  const withTask = (verb: string, description: string) =>
    task.command(verb).description(description).argument("<id>", "A task's id, or the name of the newest so named");

  const add = task
    .command("add")
    .description("Save a task, and print its id")
    .usage("<name> [flags] -- command [args...]")
    .argument("<name>", "Its name; a newer task may have the same", parser("name", taskName))
    .argument("[command...]", "The program and its arguments, passed on exactly")
    .option("--from <id>", "Copy this task, without its tags, and lay the flags over it")
    .option("--key <key>", "Save once only, however often this key is given")
    .addHelpText("after", examples("task add train --gpus 1 -- python train.py", "task add big --from train --gpus 4"));
  addSpecFlags(add, { except: ["--name", "--task"] }).action(addTask);

  task
    .command("list")
    .description("List tasks, newest first")
    .option("--name <name>", "Only those so named")
    .option("--project <name>", "Only those in this project")
    .option("--tag <tag>", "Only those with this tag (repeatable)", collect)
    .option("--all", "Archived ones too")
    .action(async ({ name, project, tag, all }: { name?: string; project?: string; tag?: string[]; all?: boolean }) => {
      const client = connect();
      const tasks = await client.tasks.list({ name, project, tags: tag, archived: all });
      const hasOwners = !wantsJson() && (await ownersMatter(client, tasks));
      report({ tasks }, () => taskTable(tasks, hasOwners));
      if (tasks.length === 0 && !wantsJson()) note("No tasks.");
    });
  withTask("show", "Show a task and its spec").action(showTask);
  withTask("tag", "Add tags to a task")
    .argument("<tag...>")
    .action(async (id: string, tags: string[]) => showSummary(await connect().tasks.tag(id, tags)));
  withTask("untag", "Remove tags from a task")
    .argument("<tag...>")
    .action(async (id: string, tags: string[]) => showSummary(await connect().tasks.untag(id, tags)));
  withTask("archive", "Hide a task from lists, names and --latest-*").action(async (id: string) =>
    showSummary(await connect().tasks.archive(id)),
  );
  withTask("restore", "Bring an archived task back").action(async (id: string) =>
    showSummary(await connect().tasks.restore(id)),
  );
}

async function addTask(
  name: string,
  words: string[],
  options: { from?: string; key?: string },
  command: Command,
): Promise<void> {
  // Without `--`, a flag among the command's words has been taken as this verb's own.
  if (words.some((word, index) => invocation().args.at(index - words.length) !== word)) {
    throw new Refusal("a flag after the command could be meant for either. Write: task add NAME [FLAGS] -- COMMAND");
  }
  const client = connect();
  const host = await jobHostOf(client);
  const folders = new Folders(client);
  const typed = await specFromFlags(command, words, { ...host, folders });
  const spec = { ...typed, task: options.from ?? typed.task };
  if (!namesWork(spec)) {
    throw new Refusal(
      "there is nothing to save. Give a command after --, or --shell, --from or a --file that has one.",
    );
  }
  await folders.settle(spec);
  const saved = await namingFlags(command, client.tasks.add(name, withCaller(spec, host), { key: options.key }));
  warnOfHabits(spec, folders);
  report(saved, () => saved.id);
}

function showSummary(task: TaskSummary): void {
  report(task, () => taskTable([task]));
}

async function showTask(id: string): Promise<void> {
  const client = connect();
  const found = await client.tasks.get(id);
  const task = wantsJson() ? found : await withOwnerIfItMatters(client, found);
  const { default: yaml } = await import("yaml");
  const { caller: from, ...spec } = task.spec;
  const head = details([
    ["id", task.id],
    ["name", task.name],
    ["project", task.project],
    ["tags", task.tags.join(", ")],
    ["user", task.user],
    ["saved", task.createdAt],
    ["saved in", from?.cwd],
    ["state", task.archived ? "archived" : null, "yellow"],
  ]);
  report(task, () => `${head}\n\n${safeLines(yaml.stringify(spec)).trimEnd()}`);
}

function taskTable(tasks: TaskSummary[], hasOwners = false): string {
  return table(tasks, [
    { title: "id", cell: ({ id }) => id },
    { title: "name", cell: ({ name }) => name, shrinkTo: 12 },
    { title: "user", cell: ({ user }) => (hasOwners ? user : undefined), shrinkTo: 8 },
    { title: "project", cell: ({ project }) => project, shrinkTo: 12 },
    { title: "tags", cell: ({ tags }) => tags.join(", "), shrinkTo: 12 },
    { title: "saved", cell: ({ createdAt }) => `${createdAt.slice(0, 19)}Z` },
    { title: "state", cell: ({ archived }) => (archived ? "archived" : null), colour: () => "yellow" },
  ]);
}
