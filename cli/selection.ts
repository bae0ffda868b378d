import { type Command, Option } from "commander";
import type { RunSelection } from "../client/index.ts";
import { Refusal } from "../shared/contract/errors.ts";
import { type Selection, statusFilter } from "../shared/contract/schema/change.ts";
import { label, name, runId } from "../shared/contract/schema/fields.ts";
import { asTyped, checked, parser } from "./values.ts";

export type Filters = Omit<Selection, "ids">;

export const readId = parser("", runId);

export function addFilters(command: Command): Command {
  const statuses = (text: string, earlier: Filters["status"] = []) => {
    const label = asTyped("--status", text);
    if (/\bpruned\b/i.test(text)) throw new Refusal(`${label}: pruned runs are among those of --status skipped`);
    return [...new Set([...earlier, ...checked(label, statusFilter, text)])];
  };
  return command
    .option("--group <name>", "Only runs of this group", parser("--group", name))
    .option("--status <statuses>", "Only runs in these statuses, such as failed,timed-out or live", statuses)
    .addOption(new Option("--mine", "Only your own runs").conflicts("user"))
    .option("--user <name>", "Only this user's runs", parser("--user", label))
    .option("--project <name>", "Only runs of this project", parser("--project", label));
}

/** The filters among a command's options. */
export function filtersIn({ group, status, mine, user, project }: Filters): Filters {
  return { group, status, mine, user, project };
}

export function isFiltered(options: Filters): boolean {
  return Object.values(filtersIn(options)).some(Boolean);
}

/** Lets a command take ids and filters. */
export function addSelection(command: Command): Command {
  return addFilters(command.argument("[ids...]", "Runs, sweeps or pipelines"));
}

/** Refuses an empty selection, which an unset shell variable could otherwise turn into every run. */
export function readSelection(verb: string, typed: string[], options: Filters): Selection {
  if (typed.length === 0 && !isFiltered(options)) {
    throw new Refusal(
      `say what to ${verb}: ids, --group, --status, --mine, --user or --project. For every live run, give --status live.`,
    );
  }
  return { ids: typed.length > 0 ? [...new Set(typed.map(readId))] : undefined, ...filtersIn(options) };
}

/** A lone id is sent as such, so that the scheduler refuses it if it cannot be changed. */
export function changeTarget(verb: string, typed: string[], filters: Filters): RunSelection {
  const selection = readSelection(verb, typed, filters);
  const [only, second] = selection.ids ?? [];
  return only && !second && !isFiltered(selection) ? only : selection;
}
