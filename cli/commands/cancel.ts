import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, changeTarget, type Filters } from "../selection.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("cancel"))
    .description("Stop runs, or take them out of the queue")
    .addHelpText("after", examples("cancel 42 43.7", "cancel --group a100 --status queued", "cancel --mine"))
    .action(async (ids: string[], options: Filters) => {
      const change = await connect().runs.cancel(changeTarget("cancel", ids, options));
      report(change, () => describeChange("Cancelled", change));
    });
}
