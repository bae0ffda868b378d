import type { Command } from "commander";
import type { Client, Spec } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { FIXED_FIELDS } from "../../shared/contract/schema/change.ts";
import { connect, runsOnThisMachine } from "../connect.ts";
import { collect, examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { report } from "../output.ts";
import { readId } from "../selection.ts";
import { addSpecFlags, namingFlags, specFromFlags } from "../spec/flags.ts";
import { Folders } from "../spec/folders.ts";
import { readPath } from "../spec/set-flag.ts";
import { warnOfHabits } from "../spec/warnings.ts";
import { asTyped } from "../values.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  const command = program
    .command("edit")
    .description("Change runs; of one that is starting or running, only the timeout")
    .usage("id [flags] [-- command [args...]]")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .argument("[command...]", "A new program and its arguments")
    .option("--unset <path>", "Remove a field, such as timeout or env.DEBUG (repeatable)", collect)
    .addHelpText(
      "after",
      examples(
        "edit 42 --priority 10",
        "edit 42 --timeout 12h",
        "edit 42 --memory 64GB --unset timeout",
        "edit 42 -- python train.py --resume",
      ),
    );
  addSpecFlags(command, { refused: FIXED_FIELDS }).action(edit);
}

async function edit(id: string, words: string[], options: { unset?: string[] }, command: Command): Promise<void> {
  // Otherwise `edit 42 43 --priority 1` would make "43" the command of run 42.
  if (words.length > 0 && invocation().args.at(-words.length - 1) !== "--") {
    throw new Refusal("edit takes one id. A new command goes after --, as in: slotwise edit 42 -- python train.py");
  }
  const client = connect();
  const folders = new Folders(client);
  const set = await specFromFlags(command, words, { hostProcesses: await runsOnThisMachine(client), folders });
  const unset = options.unset?.map((path) => readPath(asTyped("--unset", path), path).keys.join("."));
  if (Object.keys(set).length === 0 && !unset) {
    throw new Refusal("there is nothing to change. Give spec flags, --unset, or a command after --.");
  }
  await folders.settle(set, async () => (unset?.includes("upload") ? undefined : specOf(client, id)));
  const change = await namingFlags(command, client.runs.edit(id, { set, unset }));
  warnOfHabits(set, folders);
  report(change, () => describeChange("Edited", change));
}

/** The first run stands for a sweep or pipeline. */
async function specOf(client: Client, id: string): Promise<Spec | undefined> {
  const entry = await client.runs.get(id);
  return entry.kind === "run" ? entry.spec : entry.runs?.[0]?.spec;
}
