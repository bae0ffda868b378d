import type { Command } from "commander";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { readId } from "../selection.ts";
import { describeRun } from "../views/run.ts";
import { describeSet } from "../views/set.ts";

export function register(program: Command): void {
  program
    .command("show")
    .description("Show a run and its attempts, a sweep, or a pipeline's graph")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .addHelpText("after", examples("show 42", "show 42.train --json"))
    .action(async (id: string) => {
      const found = await connect().runs.get(id);
      report(found, () => (found.kind === "run" ? describeRun(found) : describeSet(found)));
    });
}
