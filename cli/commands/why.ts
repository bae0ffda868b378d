import type { Command } from "commander";
import type { Explanation } from "../../shared/contract/api/views.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report, safeLines } from "../output.ts";
import { readId } from "../selection.ts";
import { localTime } from "../views/run.ts";

/** The scheduler's sentence gives the time in UTC, as it does not know the reader's zone. */
function inLocalTime({ why, startsBy }: Explanation): string {
  return startsBy ? why.replace(startsBy, localTime(startsBy) ?? startsBy) : why;
}

export function register(program: Command): void {
  program
    .command("why")
    .description("Say what a run waits for, or why it failed")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .addHelpText("after", examples("why 42", "why 42.7"))
    .action(async (id: string) => {
      const explanation = await connect().runs.why(id);
      report(explanation, () => safeLines(inLocalTime(explanation)));
    });
}
