import type { EnvironmentView, Layer } from "../../contract/api/views.ts";
import { Refusal } from "../../contract/errors.ts";
import type { EnvironmentQuery } from "../../contract/schema/environment.ts";
import { isActive, isSuccess } from "../../contract/schema/status.ts";
import type { Context } from "../../engine/context.ts";
import { inheritedFrom, NO_SETTINGS, readInherited, readSettings, requireGroup } from "../../engine/groups/store.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { attemptsFrom } from "../../engine/runs/store.ts";
import { runsOf } from "../../engine/runs/traverse.ts";
import type { Job } from "../../rules/jobs/job.ts";
import { launchOf } from "../../rules/jobs/request.ts";
import { nextAttemptNumber } from "../../rules/runs/attempt.ts";
import { runsAsAttempted } from "../../rules/runs/record.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import { workersOf } from "../../rules/spec/effective.ts";
import { DEFAULT_VARIABLES, templateValues, unfilledLayers, WITH_PLACEHOLDERS } from "../../rules/spec/launch.ts";
import { fill, type TemplateValues } from "../../rules/spec/templates.ts";
import { checkParty, checkScope } from "./scope.ts";

type Variable = EnvironmentView["variables"][number];

interface Source extends Pick<Variable, "layer" | "slot" | "party" | "default"> {
  variables: Record<string, string | null>;
  /** What fills their placeholders. */
  values?: TemplateValues;
  /** It holds for only some of the jobs or slots that are listed. */
  isPartial?: boolean;
}

export async function listEnvironment(context: Context, query: EnvironmentQuery): Promise<EnvironmentView> {
  checkQuery(query);
  if (query.run !== undefined) {
    const entry = await findEntry(context, query.run);
    if (entry.kind === "run") return listOfRun(context, entry, query);
    if (query.attempt !== undefined)
      throw new Refusal(`attempt: ${entry.id} is a ${entry.kind}. Name one of its runs.`);
    for await (const { run } of runsOf(context, entry))
      return { ...(await listOfRun(context, run, { ...query, next: true })), firstRun: run.id };
  }
  const group = query.group === undefined ? undefined : (await requireGroup(context, query.group)).name;
  const settings = await readSettings(context, group === undefined ? [] : [group]);
  const { env, slotEnv } = group === undefined ? NO_SETTINGS : settings.of(group);
  const slots = slotSources(slotEnv).filter(({ slot }) => query.slot === undefined || slot === query.slot);
  const sources: Source[] = [{ layer: "all", variables: settings.all }, { layer: "group", variables: env }, ...slots];
  // A default is no variable of this scope, and shows here only as what one overrides.
  return { variables: variablesOf([defaultSource(DEFAULT_VARIABLES), ...sources]).filter((each) => !each.default) };
}

function checkQuery({ attempt, next, rank, ...scope }: EnvironmentQuery): void {
  checkScope(scope);
  if ((attempt !== undefined || next) && scope.run === undefined)
    throw new Refusal("`attempt` and `next` go with `run`");
  if (attempt !== undefined && next) throw new Refusal("give either `attempt` or `next`, not both");
  if (rank !== undefined && scope.party === undefined) throw new Refusal("rank: it goes with `party`");
}

/** Released clients know a fixed list of layers, so a default is told from Slotwise's other variables by a field. */
function defaultSource(variables: Source["variables"]): Source {
  return { layer: "slotwise", default: true, variables };
}

function slotSources(slotEnv: Record<string, Record<string, string>>): Source[] {
  return Object.entries(slotEnv).map(([slot, variables]) => ({
    layer: "slot",
    slot: Number(slot),
    variables,
    isPartial: true,
  }));
}

/** Unless the query says which: what a run was given if it is active or has succeeded, or else what it would get next. */
async function listOfRun(context: Context, run: Run, query: EnvironmentQuery): Promise<EnvironmentView> {
  const isSettled = !query.next && (isActive(run.status) || (isSuccess(run.status) && !run.bypassed));
  const number = query.attempt ?? (isSettled ? run.attempts.at(-1)?.number : undefined);
  if (number === undefined) {
    const settings = await readSettings(context, [groupOf(run.given)]);
    const inherited = inheritedFrom(settings.all, settings.of(groupOf(run.given)));
    const jobs = workersOf(run.given, run.defaults).map(({ party, rank }) => ({ party, rank, slots: [] }));
    const sources = sourcesOf(
      context,
      run,
      { number: nextAttemptNumber(run), inherited, inputs: run.inputs, jobs },
      query,
    );
    return { variables: variablesOf(sources), group: groupOf(run.given) };
  }
  const attempts = await attemptsFrom(context, run, number);
  const [attempt] = attempts;
  const then = runsAsAttempted(run, attempts).get(number);
  // One that is about to submit its first job will read these.
  const isUpcoming = !attempt.inherited && !attempt.verdict;
  const inherited = isUpcoming ? await readInherited(context, attempt.group, attempt.slots) : attempt.inherited;
  const variables = variablesOf(sourcesOf(context, then ?? run, { ...attempt, inherited }, query));
  return { variables, group: attempt.group, attempt: number, recorded: then !== undefined };
}

/** The layers that a run takes along to a peer. */
const TRAVELLING = ["all", "group", "run", "secret"];

type Started = Pick<Attempt, "number" | "inherited" | "inputs"> & {
  jobs: Pick<Job, "party" | "rank" | "slots" | "cards">[];
};

/** The layers of one job. If no party is named they are the first job's, with every party's own beside them. */
function sourcesOf({ settings }: Context, run: Run, attempt: Started, { party, rank = 0 }: EnvironmentQuery): Source[] {
  checkParty(run, party);
  const peerOf = (name: string | undefined): string | undefined => run.given.parties?.[name ?? ""]?.at;
  if (peerOf(party))
    throw new Refusal(`party ${party} runs at the peer ${peerOf(party)}, and gets no variables from here`);
  const jobs = attempt.jobs.filter(
    (job) => job.rank === rank && !peerOf(job.party) && (party === undefined || job.party === party),
  );
  const [job] = jobs;
  if (!job && party === undefined && rank === 0) return [];
  if (!job) throw new Refusal(`rank: party ${party} has no replica ${rank}`);
  const launch = launchOf(run, attempt, job);
  const values = { ...templateValues(settings, launch), ...(run.given.at !== undefined && { outputDir: undefined }) };
  const ofParties = jobs.flatMap((each): Source[] => {
    if (each.party === undefined) return [];
    const { env = {}, secrets = {} } = run.given.parties?.[each.party] ?? {};
    const shared = { party: each.party, isPartial: party === undefined };
    return [
      { ...shared, layer: "party", variables: env, values: { ...values, slot: each.slots[0] } },
      { ...shared, layer: "secret", variables: secrets },
    ];
  });
  const filling = (layer: Layer): TemplateValues | undefined => (WITH_PLACEHOLDERS.has(layer) ? values : undefined);
  return unfilledLayers(settings, launch).flatMap(([layer, variables]): Source[] => {
    if (run.given.at !== undefined && !TRAVELLING.includes(layer)) return [];
    if (layer === "default") return [defaultSource(variables)];
    if (layer === "slot" && job.slots.length === 0) return slotSources(launch.inherited.slots);
    if (layer === "run") return [{ layer, variables: run.given.env ?? {}, values }];
    if (layer === "secret") return [{ layer, variables: run.given.secrets ?? {} }, ...ofParties];
    return [{ layer, variables, values: filling(layer) }];
  });
}

/** A value for one slot or party stands beside the general one. Any other replaces all that lies below it. */
function variablesOf(sources: Source[]): Variable[] {
  const byName = new Map<string, Variable[]>();
  for (const { variables, values, isPartial, ...source } of sources) {
    for (const [name, template] of Object.entries(variables)) {
      const below = byName.get(name) ?? [];
      const overrides = [...new Set(below.flatMap((each) => [...each.overrides, each.layer]))].filter(
        (layer) => layer !== source.layer,
      );
      const value = template && values ? fill(template, values) : template;
      const variable = { name, value, ...(template && template !== value && { template }), ...source, overrides };
      // A replaced worker is listed beside its replacement.
      const beside = below.filter((each) => isPartial && (each.party !== source.party || each.slot !== source.slot));
      byName.set(name, [...beside, variable]);
    }
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, variables]) => variables);
}
