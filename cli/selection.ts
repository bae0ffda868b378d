import type { Command } from "commander";
import type { RunSelection } from "../client/index.ts";
import { Refusal } from "../shared/contract/errors.ts";
import { type Selection, statusFilter } from "../shared/contract/schema/change.ts";
import { name, runId } from "../shared/contract/schema/fields.ts";
import { asTyped, checked, parser } from "./values.ts";

export type Filters = Pick<Selection, "group" | "status">;

export const readId = parser("", runId);

export function addFilters(command: Command): Command {
  const statuses = (text: string, earlier: Filters["status"] = []) => [
    ...new Set([...earlier, ...checked(asTyped("--status", text), statusFilter, text)]),
  ];
  return command
    .option("--group <name>", "Only runs of this group", parser("--group", name))
    .option("--status <statuses>", "Only runs in these statuses, such as failed,timed-out or live", statuses);
}

/** Lets a command take ids, `--group` and `--status`. */
export function addSelection(command: Command): Command {
  return addFilters(command.argument("[ids...]", "Runs, sweeps or pipelines"));
}

/** Refuses an empty selection, which an unset shell variable could otherwise turn into every run. */
export function readSelection(verb: string, typed: string[], { group, status }: Filters): Selection {
  if (typed.length === 0 && !group && !status) {
    throw new Refusal(`say what to ${verb}: ids, --group or --status. For every live run, give --status live.`);
  }
  return { ids: typed.length > 0 ? [...new Set(typed.map(readId))] : undefined, group, status };
}

/** A lone id is sent as such, so that the scheduler refuses it if it cannot be changed. */
export function changeTarget(verb: string, typed: string[], filters: Filters): RunSelection {
  const selection = readSelection(verb, typed, filters);
  const [only, second] = selection.ids ?? [];
  return only && !second && !selection.group && !selection.status ? only : selection;
}
