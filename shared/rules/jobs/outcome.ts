import { constants } from "node:os";
import { quote } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { UPLOAD_EXIT_CODE } from "../spec/bootstrap.ts";
import { FOLDER_EXIT_CODE } from "../spec/command-line.ts";
import { bashHint, builtinHint } from "../spec/shell-habits.ts";
import type { Outcome } from "./job.ts";
import type { Ending } from "./report.ts";

export function outcomeFor(ending: Ending, spec: Spec): Outcome {
  if (ending.status !== "exited") return ending;
  const { exitCode } = ending;
  if (exitCode === spec.skipExitCode) return { status: "skipped", reason: `exit code ${exitCode}`, exitCode };
  const meaning = ending.reason ?? meaningOf(exitCode, spec);
  return { status: "failed", reason: `exit code ${exitCode}${meaning ? `: ${meaning}` : ""}`, exitCode };
}

function meaningOf(exitCode: number, spec: Spec): string | undefined {
  const program = spec.command
    ? `${quote(spec.command[0])} (or a command that it runs)`
    : "a command in the shell line";
  const folder = spec.cwd ?? spec.caller?.cwd;
  if (exitCode === 127) return `${program} was not found${whyNotFound(spec)}`;
  if (exitCode === 126) return `${program} is not executable`;
  if (exitCode === UPLOAD_EXIT_CODE && spec.upload) return "perhaps its upload could not be unpacked";
  if (exitCode === FOLDER_EXIT_CODE && folder) return `perhaps the folder ${quote(folder)} does not exist`;
  const signal = Object.entries(constants.signals).find(([, number]) => number === exitCode - 128)?.[0];
  return signal && `ended by ${signal}`;
}

function whyNotFound({ command: [program = ""] = [], shell = "", env }: Spec): string {
  const hint = bashHint(shell) ?? builtinHint(program);
  if (hint) return `: ${hint}`;
  return typeof env?.PATH === "string" && !program.includes("/") ? ` on the run's PATH, ${quote(env.PATH)}` : "";
}
