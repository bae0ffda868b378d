import type { Command } from "commander";
import { name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { limitEditSchema, limitSize } from "../../shared/contract/schema/group.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report, warn } from "../output.ts";
import { listParser, parser } from "../values.ts";
import { limitTable } from "../views/queues.ts";

const readName = parser("limit", nameSchema);

export function register(program: Command): void {
  const limit = program
    .command("limit")
    .description("Manage limits and GPU caps, which groups share")
    .addHelpText(
      "after",
      examples(
        "limit set database 8",
        "run --limit database:2 -- python load.py",
        "limit set lab 16 --gpus-of train,eval",
      ),
    );
  limit
    .command("set")
    .description("Create or resize a limit or a GPU cap")
    .argument("<name>", "The limit", readName)
    .argument("<size>", "The total weight that may run at once; for a GPU cap, the GPUs", parser("size", limitSize))
    .option(
      "--gpus-of <groups>",
      "Runs of these groups take a unit per GPU without asking; '' makes it a plain limit",
      listParser("--gpus-of", limitEditSchema.shape.gpusOf),
    )
    .addHelpText("after", examples("limit set database 8", "limit set lab 16 --gpus-of train,eval"))
    .action(async (name: string, size: number, { gpusOf }: { gpusOf?: string[] }) => {
      const view = await connect().limits.set(name, size, { gpusOf });
      report(view, () => limitTable([view]));
    });
  limit
    .command("list")
    .description("List limits and GPU caps, and who holds them")
    .action(async () => {
      const limits = await connect().limits.list();
      report({ limits }, () => limitTable(limits) || "No limits. Make one with `slotwise limit set NAME SIZE`.");
    });
  limit
    .command("remove")
    .description("Remove a limit or a GPU cap that no live run asks for")
    .argument("<name>", "The limit", readName)
    .action(async (name: string) => {
      const removal = await connect().limits.remove(name);
      report(removal, () => `Removed ${name}.`);
      for (const warning of removal.warnings ?? []) warn(warning);
    });
}
