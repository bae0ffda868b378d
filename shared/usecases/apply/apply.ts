import pMap from "p-map";
import type { ApplyReport } from "../../contract/api/schedule-views.ts";
import { Refusal } from "../../contract/errors.ts";
import { countDeclarations, type Declarations, MOST_DECLARATIONS } from "../../contract/schema/apply.ts";
import type { Context } from "../../engine/context.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { unknownUserWarnings } from "../people/users.ts";
import { type Planned, planGroups, planLimits, planSchedules, planTasks } from "./plan.ts";
import { planPeers } from "./plan-peers.ts";
import { planTeam } from "./plan-team.ts";

/** Creates or updates what is declared, and removes nothing. Everything is checked before the first write. */
export async function applyDeclarations(
  context: Context,
  principal: Principal,
  declarations: Declarations,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<ApplyReport> {
  const { groups = {}, limits = {}, tasks = {}, schedules = {} } = declarations;
  const count = countDeclarations(declarations);
  if (count > MOST_DECLARATIONS) {
    throw new Refusal(
      `there are ${count} declarations, and one apply takes ${MOST_DECLARATIONS}; split them`,
      "too-large",
    );
  }
  const { users, policy, budgets } = await planTeam(context, principal, declarations);
  const peers = await planPeers(context, principal, declarations.peers ?? {});
  const upcoming = { groups, limits, peers: peers.changes.map(({ name }) => name) };
  const ofLimits = await planLimits(context, principal, limits, Object.keys(groups));
  // A cap names its groups, so it comes after them.
  const isCap = ({ change }: Planned): boolean => limits[change.name]?.gpusOf !== undefined;
  const queues = [
    ...ofLimits.filter((each) => !isCap(each)),
    ...(await planGroups(context, principal, groups, upcoming.peers)),
    ...ofLimits.filter(isCap),
  ];
  const { planned, specs } = await planTasks(context, principal, tasks, upcoming);
  const timed = await planSchedules(context, principal, schedules, { ...upcoming, tasks: specs });
  const team = [users, policy, budgets];
  const teamChanges = team.flatMap((plan) => plan.changes);
  const warnings = [
    ...[...team, peers].flatMap((plan) => plan.warnings),
    ...(await strangersIn(context, declarations)),
  ];

  const carryOut = async ({ change, write }: Planned): Promise<Planned["change"]> =>
    dryRun || !write ? change : { ...change, ...(await write()) };
  // In this order, whatever exists after an interruption has all that it refers to. Applying again finishes the rest.
  if (!dryRun) for (const { write } of [users, policy, peers]) await write?.();
  const changes = await pMap(queues, carryOut, { concurrency: 1 });
  if (!dryRun) await budgets.write?.();
  changes.push(...(await pMap(planned, carryOut, { concurrency: 1 })));
  changes.push(...(await pMap(timed, carryOut, { concurrency: 8 })));
  return {
    dryRun,
    changes,
    ...(teamChanges.length > 0 && { teamChanges }),
    ...(peers.changes.length > 0 && { peerChanges: peers.changes }),
    ...(warnings.length > 0 && { warnings }),
  };
}

/** Warnings of the names in groups' restrictions that are neither users nor about to be. */
function strangersIn(context: Context, { groups = {}, users = {} }: Declarations): Promise<string[]> {
  const listed = new Set(Object.values(groups).flatMap((group) => group.users ?? []));
  return unknownUserWarnings(context, [...listed], Object.keys(users));
}
