import type { Command } from "commander";
import { counted } from "../../shared/contract/units.ts";
import { absolutePath } from "../absolute-path.ts";
import { examples } from "../help.ts";
import { homeForFiles } from "../local-only.ts";
import { report, safe } from "../output.ts";

export function register(program: Command): void {
  program
    .command("backup")
    .description("Save the local scheduler's runs, settings and schedules, also while it serves")
    .argument("<file>", "Where to write. An earlier backup there is replaced")
    .addHelpText("after", "\nLogs, outputs and uploads are plain files in the home folder, and are not in a backup.")
    .addHelpText("after", examples("backup ~/slotwise.backup"))
    .action(async (given: string) => {
      const home = homeForFiles("backup");
      const file = absolutePath(given);
      const { backUp } = await import("../../local/tables/backup.ts");
      const { items, bytes } = backUp(home, file);
      report({ file, items, bytes }, () => `Saved ${counted(items, "item")} in ${safe(file)}.`);
    });
}
