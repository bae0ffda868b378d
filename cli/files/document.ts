import type * as z from "zod";
import { Refusal } from "../../shared/contract/errors.ts";
import { parse } from "../../shared/contract/schema/parse.ts";
import type { PathOptions } from "./paths.ts";
import { readText } from "./read-text.ts";

/**
 * Reads a YAML or JSON file, or stdin for `-`, by a schema. Wherever the schema has the fields `secrets`, `cwd` or
 * `logDir`, their paths are taken from the file's folder (the last two only with `hostProcesses`).
 */
export async function readDocument<T extends z.ZodType>(
  path: string,
  schema: T,
  paths: PathOptions = {},
): Promise<z.output<T>> {
  const [{ name, folder, text }, { YamlReader }] = await Promise.all([readText(path), import("./yaml.ts")]);
  const reader = new YamlReader(text, { ...paths, folder }, (line) => `${name}:${line}`);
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
