import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, changeTarget, type Filters } from "../selection.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("requeue"))
    .description("Stop runs and queue them again, spending no retry")
    .addHelpText("after", examples("requeue 42", "requeue --group a100 --status running"))
    .action(async (ids: string[], options: Filters) => {
      const change = await connect().runs.requeue(changeTarget("requeue", ids, options));
      report(change, () => describeChange("Requeued", change));
    });
}
