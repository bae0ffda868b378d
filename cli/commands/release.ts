import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, changeTarget, type Filters } from "../selection.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("release"))
    .description("Let held runs start")
    .addHelpText("after", examples("release 42", "release --status held"))
    .action(async (ids: string[], options: Filters) => {
      const change = await connect().runs.release(changeTarget("release", ids, options));
      report(change, () => describeChange("Released", change));
    });
}
