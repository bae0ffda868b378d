import type { Command } from "commander";
import { Refusal } from "../../shared/contract/errors.ts";
import { invocation } from "../invocation.ts";

/**
 * Checks the command of a verb that passes everything after its first word on. Without `--`, one of the verb's own
 * flags among those words could be meant for either, and a wrong guess would lose a GPU or an argument.
 */
export function commandWords(command: Command, words: string[]): string[] {
  if (words.length === 0 || invocation().args.at(-words.length - 1) === "--") return words;
  const own = words.find((word) => word === "--" || command.options.some(({ long }) => long === word.split("=")[0]));
  if (own === undefined) return words;
  const usage = `slotwise ${command.name()} [FLAGS] -- COMMAND [ARG...]`;
  throw new Refusal(`${own} comes after the command, so it could be meant for either. Write it as: ${usage}`);
}
