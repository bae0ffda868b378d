import { unknownName } from "../../contract/errors.ts";
import type { GroupEdit, LimitEdit } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { readPeers } from "../../ports/peers/directory.ts";
import type { TablePorts } from "../../ports/table.ts";
import { peersOf } from "../../rules/peers/check.ts";
import { groupCapacity } from "../../rules/scheduling/ledger.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import type { AdmissionContext } from "../../rules/spec/check.ts";
import { readLedgers } from "../scheduling/ledger.ts";
import { editedSettings, groupNames, inheritedFrom, limitNames, readSettings } from "./store.ts";

/** Groups and limits that are about to be set, so that a whole file can be checked before any of it is applied. */
export interface Upcoming {
  groups?: Record<string, GroupEdit>;
  limits?: Record<string, LimitEdit>;
  peers?: string[];
}

/** Reads what these specs' groups and limits are like, and refuses a name that is unknown. */
export async function readAdmissionContexts(
  ports: TablePorts,
  specs: Spec[],
  upcoming: Upcoming = {},
): Promise<(spec: Spec) => AdmissionContext> {
  const groups = [...new Set(specs.map(groupOf))];
  const limits = [...new Set(specs.flatMap((spec) => Object.keys(spec.limits ?? {})))];
  const [settings, groupLedgers, limitLedgers] = await Promise.all([
    readSettings(ports, groups),
    readLedgers(ports, "group", groups),
    readLedgers(ports, "limit", limits),
  ]);
  const edits = new Map(Object.entries(upcoming.groups ?? {}));
  const sizes = new Map([...limitLedgers].map(([name, ledger]) => [name, ledger.capacity]));
  const caps = await readLedgers(
    ports,
    "limit",
    [...groupLedgers.values()].flatMap((group) => group.caps ?? []),
  );
  const covers = new Map([...caps].map(([name, { gpusOf }]) => [name, gpusOf]));
  for (const [name, { capacity }] of caps) sizes.set(name, capacity);
  for (const [name, { size, gpusOf }] of Object.entries(upcoming.limits ?? {})) {
    sizes.set(name, size);
    if (gpusOf) covers.set(name, gpusOf);
  }

  const unknownGroup = groups.find((name) => !groupLedgers.has(name) && !edits.has(name));
  if (unknownGroup !== undefined)
    throw unknownName("group", unknownGroup, [...new Set([...(await groupNames(ports)), ...edits.keys()])]);
  const unknownLimit = limits.find((name) => !sizes.has(name));
  if (unknownLimit !== undefined)
    throw unknownName("limit", unknownLimit, [...new Set([...(await limitNames(ports)), ...sizes.keys()])]);

  const stored = specs.some((spec) => peersOf(spec).length > 0) ? await readPeers(ports) : [];
  const peers = [...stored.map(({ name }) => name), ...(upcoming.peers ?? [])];
  return (spec) => {
    const group = groupOf(spec);
    const edit = edits.get(group);
    const own = edit ? editedSettings(settings.of(group), edit) : settings.of(group);
    return {
      slots: groupCapacity(edit?.parallel ?? groupLedgers.get(group)?.size ?? 1),
      defaults: own.defaults,
      inherited: inheritedFrom(settings.all, own),
      users: own.users,
      peers,
      limits: sizes,
      caps: new Map([...sizes].filter(([name]) => covers.get(name)?.includes(group))),
    };
  };
}
