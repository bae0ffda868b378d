import type { Command } from "commander";
import type { EnvironmentView } from "../../shared/contract/api/views.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import {
  type EnvironmentEdit,
  type EnvironmentQuery,
  type EnvironmentScope,
  environmentQuerySchema,
} from "../../shared/contract/schema/environment.ts";
import { variableKey } from "../../shared/contract/schema/fields.ts";
import { notRecordedText } from "../../shared/rules/runs/shown.ts";
import { reportSentences } from "../../shared/rules/spec/reach-text.ts";
import { connect } from "../connect.ts";
import { readEnvFile } from "../files/env-file.ts";
import { collect, examples } from "../help.ts";
import { note, report, wantsJson } from "../output.ts";
import { table } from "../table.ts";
import { parser, readVariable } from "../values.ts";

interface Options extends EnvironmentScope {
  override?: boolean;
  envFile?: string[];
}

const OVERRIDE_HELP = "Also reach runs and parties that set the name themselves";

export function register(program: Command): void {
  const env = program
    .command("env")
    .description("Change the variables of runs that have not started")
    .addHelpText(
      "after",
      examples(
        "env set BATCH=32 --run 42",
        "env set HF_HOME=/data/hf --all",
        "env unset DEBUG --group a100",
        "env list --run 42.7 --attempt 1",
      ),
    );
  addScope(env.command("set").description("Set variables"))
    .argument("[variables...]", "NAME=VALUE, or NAME to copy yours")
    .option("--env-file <file>", "Variables from NAME=VALUE lines (repeatable)", collect)
    .option("--override", OVERRIDE_HELP)
    .action(async (typed: string[], options: Options) => {
      const variables: [string, string][] = [];
      for (const path of options.envFile ?? []) variables.push(...Object.entries(await readEnvFile(path)));
      variables.push(...typed.map((text) => readVariable("variable", text)));
      if (variables.length === 0) throw new Refusal("there is nothing to set. Give NAME=VALUE or --env-file.");
      await edit({ set: Object.fromEntries(variables) }, options);
    });
  addScope(env.command("unset").description("Remove variables; with --run, also hide inherited ones"))
    .argument("<names...>", "The variables")
    .option("--override", OVERRIDE_HELP)
    .action((names: string[], options: Options) =>
      edit({ unset: names.map(parser("variable", variableKey)) }, options),
    );
  const { attempt, rank } = environmentQuerySchema.shape;
  addScope(env.command("list").description("List variables, and the layer that each comes from"))
    .option("--attempt <n>", "With --run: what this attempt was given", parser("--attempt", attempt))
    .option("--next", "With --run: what its next attempt would get")
    .option("--rank <n>", "With --party: of this replica", parser("--rank", rank))
    .action(list);
}

async function list(options: EnvironmentQuery): Promise<void> {
  const { attempt, next, rank } = options;
  const view = await connect().call("getEnvironment", { query: { ...readScope(options), attempt, next, rank } });
  report(view, () => variableTable(view) || "No variables.");
  // A 0.1 deployment's answer has no group, and does not say whose they are.
  if (view.group && !wantsJson()) note(whoseVariables(view));
}

function whoseVariables({ attempt, recorded, firstRun }: EnvironmentView): string {
  if (attempt === undefined)
    return `These are for the next attempt${firstRun ? ` of ${firstRun}` : "; --attempt N lists an earlier one's"}.`;
  if (recorded) return `Attempt ${attempt} was given these.`;
  return `${notRecordedText(attempt)} The run's own variables are listed as they are now.`;
}

function addScope(command: Command): Command {
  const { run, party, group, slot } = environmentQuerySchema.shape;
  return command
    .option("--run <id>", "Of a run, sweep or pipeline", parser("--run", run))
    .option("--party <name>", "With --run: of one of its parties", parser("--party", party))
    .option("--group <name>", "Of a group", parser("--group", group))
    .option("--slot <n>", "With --group: of one of its slots", parser("--slot", slot))
    .option("--all", "Of all runs");
}

function readScope({ run, party, group, slot, all }: Options): EnvironmentScope {
  if (party !== undefined && !run) throw new Refusal("--party needs --run");
  if (slot !== undefined && !group) throw new Refusal("--slot needs --group");
  if ([run, group, all].filter(Boolean).length !== 1) throw new Refusal("give one of --run ID, --group NAME and --all");
  return { run, party, group, slot, all };
}

async function edit(change: EnvironmentEdit, options: Options): Promise<void> {
  const result = await connect().env.edit({ ...readScope(options), ...change, override: options.override });
  report(result, () => reportSentences(result, { override: false, ...options }).join("\n"));
}

function variableTable({ variables, firstRun }: EnvironmentView): string {
  // What fills a placeholder differs from run to run of a set.
  const shown = variables.map((each) => (firstRun ? { ...each, value: each.template ?? each.value } : each));
  return table(shown, [
    { title: "name", cell: ({ name }) => name },
    {
      title: "from",
      cell: (each) => (each.default ? "default" : `${each.layer} ${each.slot ?? each.party ?? ""}`.trimEnd()),
    },
    // Of Slotwise's own variables, only a default can be overridden.
    { title: "overrides", cell: ({ overrides }) => overrides.join(", ").replace("slotwise", "default") },
    { title: "value", cell: ({ value }) => (value === "" ? '""' : (value ?? "(hidden)")), shrinkTo: 20 },
  ]);
}
