import type { Command } from "commander";
import { label, runId } from "../../shared/contract/schema/fields.ts";
import { formatInstant } from "../../shared/contract/units.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { readMoment } from "../moment.ts";
import { note, report, wantsJson } from "../output.ts";
import { parser } from "../values.ts";
import { auditTable } from "../views/people.ts";

interface Options {
  run?: string;
  user?: string;
  since?: string;
  all?: boolean;
}

const LATEST = 50;

export function register(program: Command): void {
  program
    .command("audit")
    .description("List who submitted, cancelled, edited or configured what")
    .option("--run <id>", "Only what was done to this run, sweep or pipeline", parser("--run", runId))
    .option("--user <name>", "Only what this user did", parser("--user", label))
    .option("--since <time>", "A time in your zone, such as 2027-01-03 12:15, or an age such as 2h", readSince)
    .option("--all", `Everything that matches, not only the latest ${LATEST}`)
    .addHelpText("after", examples("audit --run 42", "audit --user ada --since 7d"))
    .action(async ({ run, user, since, all }: Options) => {
      const most = all || run || since || wantsJson() ? Infinity : LATEST;
      const found = await connect().audit.list({ run, user, since, limit: most + 1 });
      const entries = found.slice(0, most).reverse();
      report({ entries }, () => auditTable(entries) || "Nothing is recorded that matches.");
      if (found.length > most) note("Older entries are left out; --all or --since lists them.");
    });
}

/** In the zone that the table's times are in, so that one can be typed back. */
function readSince(typed: string): string {
  return formatInstant(readMoment("--since", typed, Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC"));
}
