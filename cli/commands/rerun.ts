import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, changeTarget, type Filters } from "../selection.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("rerun"))
    .description("Run again what did not succeed, under the same ids")
    .option("--force", "Also runs that succeeded or are live, and everything after them")
    .option("--fresh", "Set each old output folder aside first, so that no checkpoint is found")
    .addHelpText("after", examples("rerun 42", "rerun --group a100 --status timed-out", "rerun 42.prepare --force"))
    .action(async (ids: string[], options: Filters & { force?: boolean; fresh?: boolean }) => {
      const { force, fresh } = options;
      const change = await connect().runs.rerun(changeTarget("rerun", ids, options), { force, fresh });
      const downstream = force && change.changed > 0 ? "\nWhatever comes after runs again too." : "";
      report(change, () => describeChange("Requeued", change) + downstream);
    });
}
