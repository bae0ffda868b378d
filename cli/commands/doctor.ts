import type { Command } from "commander";
import { reportFindings } from "../doctor/report.ts";
import { examples } from "../help.ts";

export function register(program: Command): void {
  program
    .command("doctor")
    .description("Check this machine or a deployment, and say how to mend what is wrong")
    .addHelpText("after", "\nIt exits with 1 if there is a problem, or if a check could not be made.")
    .addHelpText("after", examples("doctor", "doctor --url https://ID.execute-api.REGION.amazonaws.com --json"))
    .action(async () => {
      const { examine } = await import("../doctor/examine.ts");
      reportFindings({ findings: await examine() });
    });
}
