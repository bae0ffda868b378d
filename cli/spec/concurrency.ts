import { basename } from "node:path";
import { type Command, Option } from "commander";
import { type Client, SlotwiseError } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { integer, name } from "../../shared/contract/schema/fields.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { parser } from "../values.ts";

// HTCondor's script names a limit and gives its size with each submission.

export interface ConcurrencyOptions {
  concurrencyLimit?: number;
  concurrencyGroup?: string;
}

export function addConcurrencyFlags(command: Command): Command {
  const size = new Option("--concurrency-limit <n>", "Set the size of a limit, and take 1 from it");
  const group = new Option("--concurrency-group <name>", "That limit's name (default: the program's)");
  return command
    .addOption(size.argParser(parser("--concurrency-limit", integer(1, 1_000_000))).helpGroup("HTCondor names:"))
    .addOption(group.argParser(parser("--concurrency-group", name)).helpGroup("HTCondor names:"));
}

/** The limit that the flags ask for. Without a size, it must exist already. */
export function concurrencyLimit(spec: Spec, options: ConcurrencyOptions): { name: string; size?: number } | undefined {
  const { concurrencyLimit: size, concurrencyGroup } = options;
  if (concurrencyGroup !== undefined) return { name: concurrencyGroup, size };
  if (size === undefined) return undefined;
  const program = basename(spec.command?.[0] ?? "")
    .replace(/[^\w.-]/g, "_")
    .replace(/^[_.-]+/, "")
    .slice(0, 64);
  if (program === "") throw new Refusal("--concurrency-limit: name the limit with --concurrency-group");
  return { name: program, size };
}

/** Only an admin sizes a limit, but anybody may repeat the size that it has. */
export async function sizeLimit(client: Client, limit: string, size: number): Promise<void> {
  try {
    await client.limits.set(limit, size);
  } catch (error) {
    if (!(error instanceof SlotwiseError) || error.status !== 403) throw error;
    if ((await client.limits.list()).some((known) => known.name === limit && known.size === size)) return;
    throw new Refusal(`--concurrency-limit sets the limit ${limit} to ${size}: ${error.message}`);
  }
}

export function withLimit(spec: Spec, limit: string): Spec {
  return { ...spec, limits: { [limit]: 1, ...spec.limits } };
}
