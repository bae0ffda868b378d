import type { Command } from "commander";
import type { EnvironmentReport, EnvironmentView } from "../../shared/contract/api/views.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import {
  type EnvironmentEdit,
  type EnvironmentScope,
  environmentScopeSchema,
} from "../../shared/contract/schema/environment.ts";
import { variableKey } from "../../shared/contract/schema/fields.ts";
import { counted } from "../../shared/contract/units.ts";
import { connect } from "../connect.ts";
import { readEnvFile } from "../files/env-file.ts";
import { collect, examples } from "../help.ts";
import { report } from "../output.ts";
import { table } from "../table.ts";
import { parser, readVariable } from "../values.ts";
import { describeChange } from "../views/change.ts";

interface Options extends EnvironmentScope {
  override?: boolean;
  envFile?: string[];
}

const OVERRIDE_HELP = "Also reach runs that set the name themselves";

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
        "env list --run 42.7",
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
  addScope(env.command("list").description("List variables, and the layer that each comes from")).action(
    async (options: Options) => {
      const variables = await connect().env.list(readScope(options));
      report({ variables }, () => variableTable(variables) || "No variables.");
    },
  );
}

function addScope(command: Command): Command {
  const { run, group, slot } = environmentScopeSchema.shape;
  return command
    .option("--run <id>", "Of a run, sweep or pipeline", parser("--run", run))
    .option("--group <name>", "Of a group", parser("--group", group))
    .option("--slot <n>", "With --group: of one of its slots", parser("--slot", slot))
    .option("--all", "Of all runs");
}

function readScope({ run, group, slot, all }: Options): EnvironmentScope {
  if (slot !== undefined && !group) throw new Refusal("--slot needs --group");
  if ([run, group, all].filter(Boolean).length !== 1) throw new Refusal("give one of --run ID, --group NAME and --all");
  return { run, group, slot, all };
}

async function edit(change: EnvironmentEdit, options: Options): Promise<void> {
  const result = await connect().env.edit({ ...readScope(options), ...change, override: options.override });
  report(result, () => describeEdit(result, options));
}

function describeEdit(result: EnvironmentReport, { override, run }: Options): string {
  const { reached, ownValue, running, partial, change } = result;
  if (run && change) return describeChange("Reached", change);
  return [
    `Reached ${partial ? "at least " : ""}${counted(reached, "run")}, and any queued from now on.`,
    !override &&
      ownValue > 0 &&
      `Without --override, it does not replace the own value of ${counted(ownValue, "run")}.`,
    change && change.changed > 0 && `Replaced the own value of ${counted(change.changed, "run")}.`,
    running > 0 && `Too late for ${counted(running, "run")} already running.`,
    partial &&
      "So many runs are live that only the oldest were counted and checked for size. The edit applies to the others too.",
  ]
    .filter(Boolean)
    .join("\n");
}

function variableTable(variables: EnvironmentView["variables"]): string {
  return table(variables, [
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
