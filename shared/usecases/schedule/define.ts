import type { Outcome } from "../../contract/api/schedule-views.ts";
import { Refusal } from "../../contract/errors.ts";
import { overridesOf, type ScheduleDefinition, scheduleBounds } from "../../contract/schema/schedule.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { formatDuration } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { functionOf } from "../../engine/firings/user-resolver.ts";
import type { Upcoming } from "../../engine/groups/admission-context.ts";
import { actAs } from "../../engine/people/users.ts";
import { forgetFailures } from "../../engine/schedules/pause.ts";
import { findOwnSchedule, readSchedule } from "../../engine/schedules/schedule.ts";
import { checkTrigger } from "../../engine/schedules/triggers.ts";
import { writeSchedule } from "../../engine/schedules/write.ts";
import { findTask, latestTask } from "../../engine/tasks/find.ts";
import { hashOf } from "../../rules/hash.ts";
import { isSameUser, may, requireOwner } from "../../rules/people/access.ts";
import { authorOf, type Principal } from "../../rules/people/principal.ts";
import { usesEvent } from "../../rules/schedules/event-fields.ts";
import { checkCanFire, type Rule, readRule } from "../../rules/schedules/rule.ts";
import type { Schedule } from "../../rules/schedules/schedule.ts";
import { mergeSpecs } from "../../rules/spec/merge.ts";
import { previewRun } from "../submit.ts";
import { checkRunnable } from "../task/check.ts";

function checkJustOne(what: string, choices: Record<string, unknown>): void {
  const given = Object.keys(choices).filter((choice) => choices[choice] !== undefined);
  if (given.length === 1) return;
  const problem = given.length === 0 ? "it has none" : `it has ${given.join(" and ")}`;
  throw new Refusal(`a schedule says ${what} with one of ${Object.keys(choices).join(", ")}; ${problem}`);
}

/** The rule for a definition. An edit that leaves the timing alone keeps the rule, and so an interval's beat. */
function ruleFor(definition: ScheduleDefinition, existing: Schedule | undefined, now: number): Rule {
  const read = readRule(definition, now);
  const old = existing?.rule;
  const sameBeat = read.kind === "every" && old?.kind === "every" && read.seconds === old.seconds && !read.start;
  const rule = sameBeat && !old.start ? { ...read, anchor: old.anchor } : read;
  if (hashOf(rule) !== hashOf(old ?? null)) checkCanFire(rule, definition, now);
  return rule;
}

/** Refuses a definition that cannot work, and otherwise says what saving it would do. */
export async function checkSchedule(
  context: Context,
  principal: Principal,
  name: string,
  definition: ScheduleDefinition,
  upcoming?: Upcoming & { tasks: Map<string, Spec> },
): Promise<Outcome> {
  const { cron, every, at, on, task, latestProject, latestTag, resolver } = definition;
  checkJustOne("when to fire", { cron, every, at, on });
  checkJustOne("what to run", { task, "latestProject/latestTag": latestProject ?? latestTag?.[0], resolver });
  if (Buffer.byteLength(JSON.stringify(definition)) > scheduleBounds.definitionBytes) {
    throw new Refusal(
      `a schedule may have ${scheduleBounds.definitionBytes} bytes; save the rest in its task`,
      "too-large",
    );
  }
  const shortest = context.settings.shortestIntervalSeconds;
  if (every !== undefined && every % shortest !== 0) {
    throw new Refusal(
      `every: the timers here count in steps of ${formatDuration(shortest)}, so they cannot keep ${every}s`,
    );
  }
  const existing = await readSchedule(context, name);
  const { outcome, actor } = savingOf(await actAs(context, existing?.author), principal, definition, existing);
  ruleFor(definition, existing, context.clock.now());
  if (on) checkTrigger(on);
  if (resolver !== undefined) functionOf(context.settings, resolver);

  const overrides = overridesOf(definition);
  if (usesEvent(on ? { ...overrides, params: undefined } : overrides)) {
    throw new Refusal("{{event.…}} is filled only in the params of a schedule with `on`; use {{param.NAME}} elsewhere");
  }
  const base = (task !== undefined && upcoming?.tasks.get(task)) || (await likelySpec(context, definition));
  // With a fixed task, nothing is left that could give a missing parameter.
  await (task === undefined ? checkRunnable : previewRun)(context, actor, mergeSpecs(base, overrides), upcoming);
  return outcome;
}

/** The spec that the overrides would lie over now, or a stand-in where only a firing can tell. */
async function likelySpec(context: Context, definition: ScheduleDefinition): Promise<Spec> {
  const { task, resolver, latestProject: project, latestTag: tags, steps, parties } = definition;
  const chosen = task ?? (resolver === undefined ? (await latestTask(context, { project, tags }))?.id : undefined);
  if (chosen !== undefined) return (await findTask(context, chosen)).spec;
  return steps || parties ? {} : { command: ["true"] };
}

/**
 * What saving would do, and as whom the schedule would then act. An admin's edit leaves it with its owner, unless they
 * may no longer submit: then the same definition takes it over.
 */
function savingOf(
  owner: Principal,
  saver: Principal,
  { now: _, ...definition }: ScheduleDefinition,
  existing: Schedule | undefined,
): { outcome: Outcome; actor: Principal } {
  if (!existing) return { outcome: "created", actor: saver };
  const canAct = may(owner, "member");
  if (canAct && hashOf(definition) === hashOf(existing.definition)) return { outcome: "unchanged", actor: owner };
  requireOwner(saver, `schedule ${existing.name}`, owner);
  const isKept = canAct && owner.user !== undefined && saver.user !== undefined && !isSameUser(owner.user, saver.user);
  return { outcome: "updated", actor: isKept ? owner : saver };
}

/** Saves a definition that has passed `checkSchedule`. A paused schedule stays paused. */
export async function saveSchedule(
  context: Context,
  principal: Principal,
  name: string,
  given: ScheduleDefinition,
): Promise<Outcome> {
  const { now: firesNow, ...definition } = given;
  let outcome: Outcome = "unchanged";
  await writeSchedule(context, name, async (existing) => {
    const saving = savingOf(await actAs(context, existing?.author), principal, given, existing);
    const author = authorOf(saving.actor);
    outcome = saving.outcome;
    if (outcome === "unchanged") return existing;
    const now = context.clock.now();
    const rule = ruleFor(definition, existing, now);
    if (!existing) return { name, author, definition, rule, createdAt: now, armedAt: now, firesNow };
    const armedAt = hashOf(rule) === hashOf(existing.rule) ? existing.armedAt : now;
    return { ...existing, author, definition, rule, armedAt, firesNow: undefined };
  });
  return outcome;
}

export async function removeSchedule(context: Context, principal: Principal, name: string): Promise<void> {
  await findOwnSchedule(context, principal, name);
  await writeSchedule(context, name, () => undefined);
  await forgetFailures(context, name);
}

/** A pattern needs an EventBridge rule, which only the CDK construct makes. Saved without one, it would never fire. */
export async function checkPatternIsDeployed(
  context: Context,
  name: string,
  { on }: ScheduleDefinition,
): Promise<void> {
  if (!on?.pattern) return;
  const deployed = (await readSchedule(context, name))?.definition.on?.pattern;
  if (hashOf(deployed ?? null) === hashOf(on.pattern)) return;
  throw new Refusal(`schedule ${name}: an EventBridge pattern can be set only in the CDK construct's \`schedules\``);
}
