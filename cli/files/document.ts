import type * as z from "zod";
import { Refusal } from "../../shared/contract/errors.ts";
import { parse } from "../../shared/contract/schema/parse.ts";
import { commandLine } from "../text.ts";
import { withoutJsonComments } from "./json-comments.ts";
import { batchScriptIn, matchingFlags, submitFileIn } from "./other-schedulers.ts";
import type { PathOptions } from "./paths.ts";
import { readText, type TextFile } from "./read-text.ts";

/**
 * Reads a YAML or JSON file, or stdin for `-`, by a schema. Wherever the schema has the fields `secrets`, `cwd` or
 * `logDir`, their paths are taken from the file's folder (the last two only with `hostProcesses`).
 */
export async function readDocument<T extends z.ZodType>(
  path: string,
  schema: T,
  paths: PathOptions = {},
): Promise<z.output<T>> {
  const file = await readText(path);
  try {
    return await parseDocument(file, schema, paths);
  } catch (error) {
    const other = error instanceof Refusal && otherFormat(file);
    throw other ? new Refusal(other) : error;
  }
}

/** What a file is instead, where that says more than the first thing that is wrong with it as YAML. */
function otherFormat({ name, text }: TextFile): string | undefined {
  const firstLine = /^[ \t]*[^#\s].*/m.exec(text);
  if (/^\s*\/[/*]/.test(firstLine?.[0] ?? "") && withoutJsonComments(text) === text) {
    const line = text.slice(0, firstLine?.index).split("\n").length;
    return `${name}:${line}: a comment starts with #. Only valid JSON may have // and /* comments.`;
  }
  // A spec with a fault may hold a script in `shell`, or keep the directives that it came from.
  if (/^\s*(\{\s*($|["'\w])|\/[/*]|---|["']?[\w$-]+["']?:(\s|$))/.test(firstLine?.[0] ?? "")) return undefined;
  const script = `bash ${name === "stdin" ? "SCRIPT" : commandLine([name])}`;
  const isScript = text.startsWith("#!");
  const job = batchScriptIn(text) ?? (isScript ? undefined : submitFileIn(text));
  if (job) return `${name}: this is ${job.format}, not YAML or JSON. ${matchingFlags(job, job.command ?? script)}`;
  return isScript
    ? `${name}: this is a script, not YAML or JSON. To run it, give it as the command, after --.`
    : undefined;
}

async function parseDocument<T extends z.ZodType>(
  { name, folder, text }: TextFile,
  schema: T,
  paths: PathOptions,
): Promise<z.output<T>> {
  const { YamlReader } = await import("./yaml.ts");
  const reader = new YamlReader(withoutJsonComments(text), { ...paths, folder }, (line) => `${name}:${line}`);
  const value = reader.read(schema);
  if (value === undefined) throw new Refusal(`${name}: the file is empty`);
  try {
    return parse(schema, value);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const place = (problem: string) => `${reader.locate(problem.split(": ", 1).join()) ?? name}: ${problem}`;
    throw new Refusal(error.message.split("\n").map(place).join("\n"));
  }
}
