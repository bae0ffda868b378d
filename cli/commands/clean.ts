import type { Command } from "commander";
import { duration } from "../../shared/contract/schema/fields.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { addSelection, type Filters, filtersIn, readId } from "../selection.ts";
import { parser } from "../values.ts";
import { describeChange } from "../views/change.ts";

export function register(program: Command): void {
  addSelection(program.command("clean"))
    .description("Remove ended runs; their ids are never used again")
    .option("--older-than <duration>", "Only what ended at least this long ago", parser("--older-than", duration()))
    .addHelpText("after", examples("clean --older-than 7d", "clean --status succeeded"))
    .action(async (typed: string[], options: Filters & { olderThan?: number }) => {
      const ids = typed.length > 0 ? typed.map(readId) : undefined;
      const change = await connect().runs.clean({ ids, ...filtersIn(options), olderThan: options.olderThan });
      report(change, () => describeChange("Removed", change));
    });
}
