import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, changeTarget, type Filters } from "../selection.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("hold"))
    .description("Keep runs from starting")
    .addHelpText("after", examples("hold 42", "hold --group a100"))
    .action(async (ids: string[], options: Filters) => {
      const change = await connect().runs.hold(changeTarget("hold", ids, options));
      report(change, () => describeChange("Held", change));
    });
}
