import type { Command } from "commander";
import { connect } from "../connect.ts";
import { chosenScheduler } from "../contexts/choice.ts";
import { examples } from "../help.ts";
import { homeFolder } from "../home.ts";
import { report } from "../output.ts";
import { describeIdentity } from "../views/people.ts";

export function register(program: Command): void {
  program
    .command("whoami")
    .description("Say who you count as, with your role and limits")
    .addHelpText("after", examples("whoami", "--context lab whoami"))
    .action(async () => {
      const identity = await connect().whoami();
      report(identity, () => describeIdentity(identity, schedulerText()));
    });
}

function schedulerText(): string {
  const { url, context } = chosenScheduler();
  if (!context) return url ?? `local, in ${homeFolder()}`;
  return `${context.name}, at ${context.url}${context.ssh ? ` through ${context.ssh}` : ""}`;
}
