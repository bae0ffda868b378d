import { type Command, Option } from "commander";
import { Refusal } from "../../shared/contract/errors.ts";
import { name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { type Budget, budgetSchema, PERIODS } from "../../shared/contract/schema/money.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report, warn } from "../output.ts";
import { choiceOption, fieldsIn, parser } from "../values.ts";
import { budgetTable } from "../views/money.ts";

const fields = budgetSchema.shape;

export function register(program: Command): void {
  const budget = program
    .command("budget")
    .description("Manage budgets, which hold runs back once they are spent")
    .addHelpText("after", examples("budget set lab --usd 5000 --per month", "budget list"));
  const named = (verb: string, description: string) =>
    budget.command(verb).description(description).argument("<name>", "The budget", parser("budget", nameSchema));

  named("set", "Create a budget, or replace all of one")
    .addOption(
      new Option("--usd <n>", "In estimated dollars").argParser(parser("--usd", fields.usd)).conflicts("gpuHours"),
    )
    .option("--gpu-hours <n>", "In GPU hours", parser("--gpu-hours", fields.gpuHours))
    .addOption(
      choiceOption("--per <period>", "It turns at midnight UTC, a week on Monday", PERIODS).makeOptionMandatory(),
    )
    .option("--user <name>", "Only for this user's runs", parser("--user", fields.user))
    .option("--project <name>", "Only for runs of this project", parser("--project", fields.project))
    .option("--group <name>", "Only for runs of this group", parser("--group", fields.group))
    .addOption(
      choiceOption("--then <what>", "Once it is spent, runs wait (the default); stop also stops running jobs", [
        "wait",
        "stop",
      ]),
    )
    .addHelpText(
      "after",
      examples(
        "budget set lab --usd 5000 --per month",
        "budget set ada-daily --gpu-hours 24 --per day --user ada --then stop",
      ),
    )
    .action(async (name: string, options: Budget) => {
      if ((options.usd ?? options.gpuHours) === undefined) throw new Refusal("give the amount: --usd or --gpu-hours");
      const view = await connect().budgets.set(name, fieldsIn(options, fields));
      report(view, () => budgetTable([view]));
      for (const warning of view.warnings ?? []) warn(warning);
    });
  budget
    .command("list")
    .description("List budgets, and what has been used of each")
    .action(async () => {
      const budgets = await connect().budgets.list();
      const none = "No budgets. Make one with `slotwise budget set NAME --gpu-hours N --per month`.";
      report({ budgets }, () => budgetTable(budgets) || none);
    });
  named("remove", "Remove a budget, and let the runs that it held back start").action(async (name: string) => {
    report(await connect().budgets.remove(name), () => `Removed ${name}.`);
  });
}
