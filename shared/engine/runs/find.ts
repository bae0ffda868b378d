import { Refusal } from "../../contract/errors.ts";
import type { TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { plannedEntryById } from "../../rules/sets/plan.ts";
import { readPlan } from "../sets/plans.ts";
import { readEntries } from "./store.ts";

/** The entries with these ids, which must all exist. A member that its set has yet to store is given as it will be. */
export async function findEntries(ports: TablePorts, ids: string[]): Promise<Entry[]> {
  const stored = new Map((await readEntries(ports, ids)).map(({ value }) => [value.id, value]));
  const found: Entry[] = [];
  for (const id of ids) found.push(stored.get(id) ?? (await findPlanned(ports, id)));
  return found;
}

export async function findEntry(ports: TablePorts, id: string): Promise<Entry> {
  const [stored] = await readEntries(ports, [id]);
  return stored?.value ?? findPlanned(ports, id);
}

async function findPlanned(ports: TablePorts, id: string): Promise<Entry> {
  const plan = id === rootOf(id) ? undefined : await readPlan(ports, id);
  const planned = plan && plannedEntryById(plan, id);
  if (planned) return planned;
  const hint = plan ? ` \`show ${plan.id}\` lists the runs of ${plan.id}.` : "";
  throw new Refusal(`there is no run ${id}.${hint}`, "not-found");
}
