import { type Command, Option } from "commander";
import { SlotwiseError } from "../../client/errors.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { type Spec, specSchema } from "../../shared/contract/schema/spec.ts";
import { isMap, yieldParams } from "../../shared/rules/spec/merge.ts";
import { readDocument } from "../files/document.ts";
import { readEnvFile } from "../files/env-file.ts";
import { type Anchor, anchorField, type PathOptions } from "../files/paths.ts";
import { invocation } from "../invocation.ts";
import { commandLine } from "../text.ts";
import { asTyped, checked } from "../values.ts";
import { SPEC_FLAGS, type SpecFlag } from "./flag-table.ts";
import { readSetFlag } from "./set-flag.ts";
import { splitWords } from "./words.ts";

interface TypedFlag extends SpecFlag {
  long: string;
  text?: string;
}

const typedFlags = new WeakMap<Command, TypedFlag[]>();

const REFUSED_HEADING = "Fixed at submit, and refused here:";

/**
 * Gives a command the spec flags, or `only` those named. It leaves out those in `except` and those that the command
 * already has, so call it after adding the command's own. Its help lists those for `refused` fields apart.
 */
export function addSpecFlags(
  command: Command,
  { except = [], only, refused = [] }: { except?: string[]; only?: string[]; refused?: string[] } = {},
): Command {
  const typed: TypedFlag[] = [];
  typedFlags.set(command, typed);
  const taken = [...except, ...command.options.map(({ long }) => long)];
  for (const [heading, flags] of Object.entries(SPEC_FLAGS)) {
    for (const flag of flags) {
      const option = new Option(flag.usage, flag.help);
      const long = `--${option.name()}`;
      if (taken.includes(long) || only?.includes(long) === false) continue;
      command.addOption(
        only ? option : option.helpGroup(refused.includes(flag.field ?? "") ? REFUSED_HEADING : heading),
      );
      command.on(`option:${option.name()}`, (text?: string) => typed.push({ ...flag, long, text }));
    }
  }
  return command;
}

/**
 * The spec that a command's spec flags and `words` (what followed `--`) describe, without `caller`.
 * Flags win over `--file`, and `--env` over `--env-file`.
 */
export async function specFromFlags(command: Command, words: string[], paths: PathOptions = {}): Promise<Spec> {
  const typed = typedFlags.get(command) ?? [];
  const texts = (long: string) => typed.filter((flag) => flag.long === long).map(({ text = "" }) => text);
  const anchor = { ...paths, folder: invocation().cwd };
  if (texts("--file").length > 1) throw new Refusal("--file is given twice. One submission takes one file.");
  if (words.length > 0 && texts("--shell").length > 0) throw new Refusal("give a command or --shell, not both");

  let flags: Spec = words.length > 0 ? { command: words } : {};
  for (const path of texts("--env-file")) flags = overlay(flags, { env: await readEnvFile(path) });
  for (const flag of typed) flags = overlay(flags, await readFlag(flag, anchor), flag.long !== "--set");

  const [path] = texts("--file");
  const file = path === undefined ? {} : await readDocument(path, specSchema, paths);
  if (flags.command) delete file.shell;
  if (flags.shell !== undefined) delete file.command;
  yieldParams(file, flags);
  for (const [name, step] of Object.entries(file.steps ?? {})) yieldParams(step, flags.steps?.[name] ?? {});
  let spec = overlay(file, flags);
  for (const text of texts("--executable-args")) {
    const more = splitWords(asTyped("--executable-args", text), text);
    spec = append(spec, "--executable-args", more, commandLine(more));
  }
  if (texts("--use-random-seed").length === 0) return spec;
  return append(spec, "--use-random-seed", ["--seed", "{{seed}}"], '--seed "$SLOTWISE_SEED"');
}

/** Whether a spec says what to run, itself or through a task. */
export function namesWork({ command, shell, task, steps, parties }: Spec): boolean {
  return Boolean(command || shell !== undefined || task || steps || parties);
}

async function readFlag(flag: TypedFlag, anchor: Anchor): Promise<Spec> {
  const { long, text, field, read } = flag;
  if (long === "--set") return checked(labelOf(flag), specSchema, await readSetFlag(text ?? "", anchor));
  if (!field) return {};
  const value = text === undefined ? true : read ? read(text, long) : text;
  return { [field]: checked(labelOf(flag), specSchema.shape[field], anchorField(field, value, anchor)) };
}

/** What was typed in place of a secret's reference may be the secret itself. */
function labelOf({ long, text }: TypedFlag): string {
  return asTyped(long, long === "--secret" || long === "--env" ? text?.split("=", 1).join() : text);
}

/** Maps are merged, and with `gather` a repeated flag's lists are joined. */
function overlay<T extends Record<string, unknown>>(lower: T, upper: T, gather = false): T {
  const merged = Object.entries(upper).map(([key, value]) => {
    const below = Object.hasOwn(lower, key) ? lower[key] : undefined;
    if (isMap(below) && isMap(value)) return [key, overlay(below, value, gather)];
    return [key, gather && Array.isArray(below) && Array.isArray(value) ? [...below, ...value] : value];
  });
  return { ...lower, ...Object.fromEntries(merged) };
}

function append(spec: Spec, flag: string, words: string[], shell: string): Spec {
  if (spec.command) return { ...spec, command: [...spec.command, ...words] };
  if (spec.shell !== undefined) return { ...spec, shell: `${spec.shell.trimEnd()} ${shell}` };
  throw new Refusal(`${flag} adds to a command, so give one after --`);
}

/** Awaits a request. Where its refusal starts with a field that a flag set, the message names that flag instead. */
export async function namingFlags<T>(command: Command, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    if (!(error instanceof SlotwiseError) || error.kind !== "refused") throw error;
    const typed = typedFlags.get(command) ?? [];
    const message = error.message.replace(/^(?:set\.|spec\.)?(\w+)([. ][^:\n]{1,60})?: /gm, (prefix, field: string) => {
      const flags = typed.filter((flag) => flag.field === field);
      return flags.length === 1 && flags[0] ? `${labelOf(flags[0])}: ` : prefix;
    });
    throw new SlotwiseError(message, error.kind, { status: error.status });
  }
}
