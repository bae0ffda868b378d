import type { Command } from "commander";
import type { Client } from "../../client/index.ts";
import { quote, Refusal, suggestion } from "../../shared/contract/errors.ts";
import { integer, name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { type GroupEdit, groupDefaultsSchema, groupEditSchema } from "../../shared/contract/schema/group.ts";
import { isSameUser } from "../../shared/rules/people/access.ts";
import { connect } from "../connect.ts";
import { fieldNamed } from "../files/field-names.ts";
import { collect, examples } from "../help.ts";
import { report, warn } from "../output.ts";
import { addSpecFlags, namingFlags, specFromFlags } from "../spec/flags.ts";
import { asTyped, checked, listParser, parser, readVariable } from "../values.ts";
import { groupTable } from "../views/queues.ts";

interface SetOptions {
  parallel?: number;
  slotEnv?: string[];
  users?: string[];
  overflow?: string[];
  overflowAfter?: number;
  unset?: string[];
}

const { overflow, overflowAfter } = groupEditSchema.shape;
const REMOVABLE = { ...groupDefaultsSchema.shape, overflow, overflowAfter };

const readName = parser("group", nameSchema);

export function register(program: Command): void {
  const group = program
    .command("group")
    .description("Manage groups: queues with numbered slots")
    .addHelpText("after", examples("group set a100 --parallel 4 --timeout 12h", "group list", "group pause a100"));
  const named = (verb: string, description: string) =>
    group.command(verb).description(description).argument("<name>", "The group", readName);

  const set = named("set", "Create a group, or change the given settings of one")
    .option(
      "--parallel <n>",
      "Slots; 0 for the most (at first: 1)",
      parser("--parallel", groupEditSchema.shape.parallel),
    )
    .option("--slot-env <slot:name=value>", "A variable for one slot (repeatable)", collect)
    .option(
      "--users <names>",
      "Only these users and admins may use it; '' opens it to all",
      listParser("--users", groupEditSchema.shape.users),
    )
    .option(
      "--overflow <peers>",
      "Move waiting runs to the first of these peers that has room; '' ends that",
      listParser("--overflow", overflow),
    )
    .option(
      "--overflow-after <duration>",
      "How long a run waits before it moves (at first: 1m)",
      parser("--overflow-after", overflowAfter),
    )
    .option("--unset <default>", "Remove a default, such as timeout (repeatable)", collect)
    .addHelpText(
      "after",
      examples(
        "group set io --parallel 2 --slot-env 0:DISK=/mnt/a --slot-env 1:DISK=/mnt/b",
        "group set vision --users ada,bob",
        "group set default --overflow lab,cloud --overflow-after 5m",
      ),
    );
  const only = ["--env", "--env-file", "--timeout", "--retries", "--image", "--gpus", "--gpu-type"];
  addSpecFlags(set, { only }).action(setGroup);

  group
    .command("list")
    .description("List groups, and who holds their slots")
    .action(async () => {
      const groups = await connect().groups.list();
      report({ groups }, () => groupTable(groups));
    });
  named("pause", "Start nothing more in a group; running jobs go on").action(async (name: string) => {
    report(await connect().groups.pause(name), () => `Paused ${name}. Running jobs go on.`);
  });
  named("resume", "Let a paused group start runs").action(async (name: string) => {
    report(await connect().groups.resume(name), () => `Resumed ${name}.`);
  });
  named("remove", "Remove a group that no live run uses").action(async (name: string) => {
    const removal = await connect().groups.remove(name);
    report(removal, () => `Removed ${name}.`);
    for (const warning of removal.warnings ?? []) warn(warning);
  });
}

async function setGroup(name: string, options: SetOptions, command: Command): Promise<void> {
  const edit = {
    ...Object.fromEntries((options.unset ?? []).map((typed) => [defaultNamed(typed), null])),
    ...(await specFromFlags(command, [])),
    parallel: options.parallel,
    users: options.users,
    ...(options.overflow && { overflow: options.overflow }),
    ...(options.overflowAfter !== undefined && { overflowAfter: options.overflowAfter }),
    slotEnv: options.slotEnv && readSlotVariables(options.slotEnv),
  };
  const client = connect();
  const group = await namingFlags(command, client.groups.set(name, edit));
  report(group, () => groupTable([group]));
  if (options.users?.length) await warnOfStrangers(client, options.users);
}

/** A name may come before its user, but is more often a slip that locks somebody out. */
async function warnOfStrangers(client: Client, names: string[]): Promise<void> {
  const known = (await client.users.list()).map(({ name }) => name);
  for (const name of names.filter((name) => !known.some((user) => isSameUser(user, name)))) {
    warn(`there is no user ${quote(name)} yet.${suggestion(name, known)}`);
  }
}

function defaultNamed(typed: string): string {
  const field = fieldNamed(REMOVABLE, typed);
  if (field) return field;
  const known = Object.keys(REMOVABLE).join(", ");
  throw new Refusal(
    `--unset: expected one of ${known}, not ${quote(typed)}. For a variable, use \`slotwise env unset\`.`,
  );
}

function readSlotVariables(texts: string[]): GroupEdit["slotEnv"] {
  const slots: NonNullable<GroupEdit["slotEnv"]> = {};
  for (const text of texts) {
    const label = asTyped("--slot-env", text);
    const [, typedSlot, variable] = /^([^:=]+):(.+)$/s.exec(text) ?? [];
    if (variable === undefined) throw new Refusal(`${label}: expected SLOT:NAME=VALUE, such as 0:DISK=/mnt/a`);
    const slot = checked(label, integer(0, 999), typedSlot);
    const [name, value] = readVariable("--slot-env", variable);
    slots[slot] = { ...slots[slot], [name]: value };
  }
  return slots;
}
