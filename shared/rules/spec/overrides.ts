import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Settings } from "../../contract/settings.ts";
import { bootstrapOf } from "./bootstrap.ts";
import { commandLine, shellFor } from "./command-line.ts";
import type { EffectiveSpec } from "./effective.ts";
import { type Launch, type Layers, templateValues, unfilledLayers, WITH_PLACEHOLDERS } from "./launch.ts";
import { isPartyVariable, rendezvousLines } from "./meeting.ts";
import { type Part, tooLong } from "./size.ts";
import { fill, filledLength, type TemplateValues } from "./templates.ts";

/** Room for the variables that Batch adds to the same overrides. */
const BATCH_OWN_CHARACTERS = 500;
const BATCH_LIMIT = `Batch's size limit of ${bounds.overrideCharacters}`;

interface ContainerOverrides {
  command: string[];
  environment: { name: string; value: string }[];
  resourceRequirements: { type: "VCPU" | "MEMORY" | "GPU"; value: string }[];
}

interface Variable {
  name: string;
  value: string;
  layer: Layers[number][0];
}

/** The variables that win, with their placeholders not yet filled. */
function variablesOf(settings: Settings, launch: Launch): Variable[] {
  const winners = new Map<string, Variable>();
  for (const [layer, variables] of unfilledLayers(settings, launch)) {
    for (const [name, value] of Object.entries(variables)) {
      // A secret's value arrives through the job definition, and an override would hide it.
      if (value === null || layer === "secret") winners.delete(name);
      else winners.set(name, { name, value, layer });
    }
  }
  return [...winners.values()];
}

/** What Batch is given for the job. Refuses what Batch would accept now and fail later. */
export function overridesOf(settings: Settings, launch: Launch, memory: number): ContainerOverrides {
  const { spec } = launch.worker;
  const values = templateValues(settings, launch);
  const variables = variablesOf(settings, launch);
  if (variables.some(({ name }) => name === "CUDA_VISIBLE_DEVICES") && !settings.hostProcesses) {
    throw new Refusal("env.CUDA_VISIBLE_DEVICES: on AWS, ECS assigns the GPUs. Ask for a number of them with `gpus`.");
  }
  // Nobody chose to send these, so a host does not hold them to Batch's limit.
  const isExempt = ({ name, layer }: Variable) =>
    settings.hostProcesses && (layer === "caller" || isPartyVariable(name));
  const exempt = variables.filter(isExempt);
  checkCaller(exempt.filter(({ layer }) => layer === "caller"));
  const parts = partsOf(
    spec,
    variables.filter((variable) => !isExempt(variable)),
    values,
  );
  const least = parts.reduce((sum, [, characters]) => sum + characters, 0);
  // A few placeholders can stand for gigabytes, so this is known before any is filled.
  if (least > bounds.overrideCharacters) {
    throw tooLong("the command and environment", `at least ${least}`, BATCH_LIMIT, parts);
  }

  const environment = variables.map(({ name, value, layer }) => ({
    name,
    value: WITH_PLACEHOLDERS.has(layer) ? fill(value, values) : value,
  }));
  const upload = spec.upload === undefined ? undefined : bootstrapOf(settings, spec.upload);
  const shell = shellFor(settings, environment.find(({ name }) => name === "PATH")?.value);
  const overrides: ContainerOverrides = {
    command: commandLine(spec, values, upload, shell, rendezvousLines(settings, launch.worker)),
    environment,
    resourceRequirements: [
      { type: "VCPU", value: String(spec.cpus) },
      { type: "MEMORY", value: String(memory) },
      ...(spec.gpus > 0 ? [{ type: "GPU", value: String(spec.gpus) } as const] : []),
    ],
  };
  const characters = JSON.stringify(overrides).length - charactersOf(exempt) + BATCH_OWN_CHARACTERS;
  if (characters > bounds.overrideCharacters) {
    const what = `the command and environment${upload ? ", with what unpacks the upload," : ""}`;
    throw tooLong(what, characters, BATCH_LIMIT, parts);
  }
  return overrides;
}

function charactersOf(variables: Variable[]): number {
  return variables.reduce((sum, { name, value }) => sum + JSON.stringify({ name, value }).length + 1, 0);
}

function checkCaller(variables: Variable[]): void {
  const characters = charactersOf(variables);
  if (characters <= bounds.callerCharacters) return;
  const parts = variables.map((variable): Part => [variable.name, charactersOf([variable])]);
  throw tooLong("the variables of your shell", characters, `the limit of ${bounds.callerCharacters}`, parts);
}

function partsOf(spec: EffectiveSpec, variables: Variable[], values: TemplateValues): Part[] {
  const command = spec.command?.reduce((sum, argument) => sum + filledLength(argument, values), 0);
  return [
    ["the command", command ?? spec.shell?.length ?? 0],
    ["the setup", spec.setup?.length ?? 0],
    ["the folder's path", (spec.cwd ?? (spec.upload ? "" : spec.caller?.cwd))?.length ?? 0],
    ...variables.map(
      ({ name, value, layer }): Part => [
        `${name} (from the layer \`${layer}\`)`,
        WITH_PLACEHOLDERS.has(layer) ? filledLength(value, values) : value.length,
      ],
    ),
  ];
}
