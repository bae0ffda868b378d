import { type Command, Option } from "commander";
import { moneyRoutes } from "../../shared/contract/api/money-routes.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { DIMENSIONS, type Dimension } from "../../shared/contract/schema/money.ts";
import { formatInstant } from "../../shared/contract/units.ts";
import { connect } from "../connect.ts";
import { printCsv } from "../csv.ts";
import { examples } from "../help.ts";
import { readMoment } from "../moment.ts";
import { note, print, printJson, wantsJson } from "../output.ts";
import { asTyped, checked, choiceOption, listParser } from "../values.ts";
import { usageCaption, usageCsv, usageTable } from "../views/money.ts";

interface Options {
  month?: string;
  since?: string;
  until?: string;
  by?: Dimension[];
  csv?: boolean;
}

const fields = moneyRoutes.getUsageReport.query.shape;

export function register(program: Command): void {
  const month = new Option("--month <month>", "Such as 2027-01 (default: this month)");
  const by = choiceOption("--by <list>", "One or several, with commas; without it, by user", DIMENSIONS);
  program
    .command("usage")
    .description("Report GPU hours and estimated dollars")
    .addOption(month.argParser(readMonth).conflicts(["since", "until"]))
    .option("--since <day>", "The first day in UTC, such as 2027-01-03, or an age such as 7d", readFirstDay)
    .option("--until <day>", "The last day (default: today)", readLastDay)
    .addOption(by.argParser(listParser("--by", fields.by)))
    .option("--csv", "Print CSV that is safe to open in a spreadsheet")
    .addHelpText(
      "after",
      examples("usage", "usage --month 2027-01 --by project,gpu-type --csv", "usage --since 7d --by day"),
    )
    .action(showUsage);
}

async function showUsage({ month, since, until, by = ["user"], csv }: Options): Promise<void> {
  if (csv && wantsJson()) throw new Refusal("give either --csv or --json, not both");
  if (until && !since) throw new Refusal("--until needs --since");
  if (by.length === 0) throw new Refusal("--by is empty");
  const dimensions = [...new Set(by)];
  const usage = await connect().usage({ month, since, until, by: dimensions });
  if (wantsJson()) return printJson(usage);
  const { rows } = usage;
  if (csv) printCsv(usageCsv(rows, dimensions));
  else print(usageTable(rows, dimensions) || "Nothing was used.");
  (csv ? note : print)(usageCaption(usage));
  if (rows.some(({ gpuHours }) => gpuHours > 0) && rows.every(({ usd }) => usd === 0)) {
    note("These jobs ran at no price. `slotwise policy set --gpu-price USD` gives later ones a price.");
  }
}

function readMonth(typed: string): string {
  const tidy = typed.trim().replace(/^(\d{4})[-/.](\d\d?)$/, (_, year, month) => `${year}-${month.padStart(2, "0")}`);
  return checked(asTyped("--month", typed), fields.month.unwrap(), tidy);
}

function readFirstDay(typed: string): string {
  return formatInstant(readMoment("--since", typed, "UTC")).slice(0, 10);
}

/** A date is the last day. A time is the end, so midnight leaves out the day that it starts. */
function readLastDay(typed: string): string {
  return formatInstant(readMoment("--until", typed, "UTC") - (typed.includes(":") ? 1 : 0)).slice(0, 10);
}
