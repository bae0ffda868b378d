import type { Command } from "commander";
import { name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { limitSize } from "../../shared/contract/schema/group.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { parser } from "../values.ts";
import { limitTable } from "../views/queues.ts";

const readName = parser("limit", nameSchema);

export function register(program: Command): void {
  const limit = program
    .command("limit")
    .description("Manage limits: weighted caps shared across groups")
    .addHelpText("after", examples("limit set database 8", "run --limit database:2 -- python load.py"));
  limit
    .command("set")
    .description("Create or resize a limit")
    .argument("<name>", "The limit", readName)
    .argument("<size>", "The total weight that may run at once", parser("size", limitSize))
    .action(async (name: string, size: number) => {
      const view = await connect().limits.set(name, size);
      report(view, () => limitTable([view]));
    });
  limit
    .command("list")
    .description("List limits, and who holds them")
    .action(async () => {
      const limits = await connect().limits.list();
      report({ limits }, () => limitTable(limits) || "No limits. Make one with `slotwise limit set NAME SIZE`.");
    });
  limit
    .command("remove")
    .description("Remove a limit that no live run uses")
    .argument("<name>", "The limit", readName)
    .action(async (name: string) => {
      report(await connect().limits.remove(name), () => `Removed ${name}.`);
    });
}
