import type { Command } from "commander";
import { counted } from "../../shared/contract/units.ts";
import { absolutePath } from "../absolute-path.ts";
import { examples } from "../help.ts";
import { homeForFiles } from "../local-only.ts";
import { report, safe } from "../output.ts";

export function register(program: Command): void {
  program
    .command("restore")
    .description("Put a backup in place of the stopped local scheduler's store")
    .argument("<file>", "What `slotwise backup` wrote")
    .addHelpText("after", "\nThe old store is kept in the home folder. Runs that were queued in the backup run again.")
    .addHelpText("after", examples("restore ~/slotwise.backup"))
    .action(async (given: string) => {
      const home = homeForFiles("restore");
      const file = absolutePath(given);
      const { restore } = await import("../../local/tables/restore.ts");
      const restored = restore(home, file);
      const { items, nextRunId, replaced } = restored;
      const kept = replaced === null ? "" : `\nWhat was there before is in ${safe(replaced)}.`;
      const done = `Restored ${counted(items, "item")} to ${safe(home)}. The next run is ${nextRunId}.${kept}`;
      report({ file, home, ...restored }, () => done);
    });
}
