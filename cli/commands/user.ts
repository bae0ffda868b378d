import { fchmodSync, fstatSync } from "node:fs";
import type { Command } from "commander";
import type { UserView } from "../../client/index.ts";
import { messageOf, quote, Refusal } from "../../shared/contract/errors.ts";
import { ROLES } from "../../shared/contract/schema/role.ts";
import { type UserEdit, userEditSchema, userName } from "../../shared/contract/schema/user.ts";
import { connect } from "../connect.ts";
import { fieldNamed } from "../files/field-names.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, report, warn } from "../output.ts";
import { asTyped, checked, choiceOption, fieldsIn, parser } from "../values.ts";
import { userTable } from "../views/people.ts";

const { role: _, ...removable } = userEditSchema.shape;
const REMOVABLE = "share, max-gpus, max-priority, iam, tasks or group";

interface Flags extends UserEdit {
  task?: string[];
  unset?: UserEdit;
}

export function register(program: Command): void {
  const user = program
    .command("user")
    .description("Manage users: their roles, shares, limits and tokens")
    .addHelpText("after", examples("user add ada --share 2 > ada.token", "user set ada --max-gpus 4", "user list"));
  const named = (verb: string, description: string) =>
    user.command(verb).description(description).argument("<name>", "The user", parser("user", userName));

  addSettings(named("add", "Add a user. A local scheduler prints their token, this once"))
    .addHelpText(
      "after",
      examples(
        "user add ada --role admin > ada.token",
        "user add ci --max-gpus 2 --iam 'arn:aws:iam::123456789012:role/ci'",
        "user add partner --role peer --task federated-train --group shared > partner.token",
      ),
    )
    .action(async (name: string, options: Flags) => {
      const added = await connect().users.add(name, settingsIn(options));
      show(added, `Added ${added.name} with the role ${added.role}.`);
    });
  addSettings(named("set", "Change the given settings of a user"))
    .option("--unset <setting>", `Remove ${REMOVABLE} (repeatable)`, addRemoval)
    .addHelpText("after", examples("user set ada --share 2 --max-priority 10", "user set ada --unset max-gpus"))
    .action(async (name: string, { unset = {}, ...options }: Flags) => {
      const settings = settingsIn(options);
      const both = Object.keys(unset).find((field) => field in settings);
      if (both) throw new Refusal(`${both} is both given and named by --unset`);
      show(await connect().users.set(name, { ...unset, ...settings }));
    });
  user
    .command("list")
    .description("List users")
    .action(async () => {
      const users = await connect().users.list();
      report({ users }, () => userTable(users) || "No users. Add one with `slotwise user add NAME`.");
    });
  named("rotate", "Print a new token for a user of a local scheduler, and end the old one").action(
    async (name: string) => {
      const rotated = await connect().users.rotate(name);
      show(rotated, `The old token of ${rotated.name} no longer works.`);
    },
  );
  named("remove", "Remove a user. Their runs go on, unless a peer sent them, and their schedules start no more").action(
    async (name: string) => {
      const removal = await connect().users.remove(name);
      report(removal, () => `Removed ${removal.removed}.`);
      for (const warning of removal.warnings ?? []) warn(warning);
    },
  );
}

function settingsIn({ task, ...options }: Flags): UserEdit {
  return { ...fieldsIn(options, userEditSchema.shape), ...(task && { tasks: task }) };
}

function addSettings(command: Command): Command {
  const { share, maxGpus, maxPriority, iam, tasks, group } = removable;
  const addPattern = (text: string, earlier?: UserEdit["iam"]) =>
    checked(asTyped("--iam", text), iam, [...(earlier ?? []), text]);
  const addTask = (text: string, earlier?: UserEdit["tasks"]) =>
    checked(asTyped("--task", text), tasks, [...(earlier ?? []), text]);
  return command
    .addOption(
      choiceOption(
        "--role <role>",
        "A viewer reads, a member also runs their own work, a peer only starts its tasks (at first: member)",
        ROLES,
      ),
    )
    .option("--share <weight>", "Their weight in fair share (at first: 1)", parser("--share", share))
    .option("--max-gpus <n>", "The most GPUs that their runs hold at once", parser("--max-gpus", maxGpus))
    .option(
      "--max-priority <n>",
      "The highest priority that they may give a run",
      parser("--max-priority", maxPriority),
    )
    .option("--iam <arn-pattern>", "On AWS: who counts as them; * stands for any text (repeatable)", addPattern)
    .option("--task <tasks...>", "For a peer: all the tasks that it may start, by name or id (repeatable)", addTask)
    .option("--group <name>", "Where the jobs that their own scheduler sends here run", parser("--group", group))
    .option("--may-read", "For a peer: let it read the logs and outputs of what it starts")
    .option("--no-may-read", "Keep those from it (as at first)");
}

function addRemoval(typed: string, earlier: UserEdit = {}): UserEdit {
  const field = fieldNamed(removable, typed);
  if (!field) throw new Refusal(`--unset: expected ${REMOVABLE}, not ${quote(typed)}`);
  return { ...earlier, [field]: null };
}

/** A token stands alone on stdout, so that it can go into a file or a variable. */
function show(user: UserView & { token?: string; warnings?: string[] }, done = ""): void {
  if (user.token !== undefined) {
    makeOutputPrivate();
    note(
      `${done} This token is not shown again. It goes in SLOTWISE_TOKEN, or in the --token-file of a context or a peer.`,
    );
  }
  report(user, () => user.token ?? userTable([user]));
  for (const warning of user.warnings ?? []) warn(warning);
}

/** The shell makes the file of `> ada.token` readable to all. */
function makeOutputPrivate(): void {
  const { fd } = invocation().stdout;
  try {
    if (fd !== undefined && fstatSync(fd).isFile()) fchmodSync(fd, 0o600);
  } catch (error) {
    warn(`the file that the token goes into could not be made private: ${messageOf(error)}`);
  }
}
