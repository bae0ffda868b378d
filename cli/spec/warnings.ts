import { closeSync, openSync, readSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { habitWarnings } from "../../shared/rules/spec/habits.ts";
import { batchScriptIn, HEAD_CHARACTERS, matchingFlags } from "../files/other-schedulers.ts";
import { invocation } from "../invocation.ts";
import { warn } from "../output.ts";
import { commandLine } from "../text.ts";
import type { Folders } from "./folders.ts";

/** Words that stand before the script that they run, with their flags and assignments. */
const LEADS_TO_SCRIPT = /^((ba|da|z|k|t?c)?sh|python[\d.]*|source|\.|env|exec|time|nohup|nice)$/;

/** For a spec that is saved or edited. A submission's answer has these warnings already. */
export function warnOfHabits(spec: Spec, folders: Folders): void {
  for (const warning of habitWarnings(spec)) warn(warning);
  warnOfDirectives(spec, folders);
}

/** Warns of scripts whose `#SBATCH` lines, or the like, would be ignored. Only this side can read them. */
export function warnOfDirectives(spec: Spec, folders: Folders): void {
  const warnings = new Set<string>();
  const seen = new Set<string>();
  const visit = (job: Spec): void => {
    const words = job.command ?? job.shell?.trim().split(/\s+/, 20) ?? [];
    const script = words.find((word) => !LEADS_TO_SCRIPT.test(basename(word)) && !/^-|^\w+=/.test(word));
    const path = script && pathOf(script, job, folders);
    const inFile = path && !seen.has(path) ? batchScriptIn(headOf(path)) : undefined;
    if (path) seen.add(path);
    const found = inFile ?? batchScriptIn(job.shell ?? "");
    const [place, command] = inFile ? [script, commandLine(words)] : ["the shell line", "COMMAND"];
    if (found)
      warnings.add(`${place} is ${found.format}, and its ${found.lines} are ignored. ${matchingFlags(found, command)}`);
    const parts = Object.values<Spec>(job.steps ?? job.parties ?? {});
    for (const part of parts) visit({ cwd: job.cwd, upload: job.upload, ...part });
  };
  visit(spec);
  for (const warning of warnings) warn(warning);
}

function pathOf(script: string, { cwd = ".", upload }: Spec, folders: Folders): string {
  const { cwd: here, cwdFault } = invocation();
  return resolve(folders.folderOf(upload ?? "") ?? (cwdFault ? "/" : here), cwd, script);
}

/** Empty for what is not a readable file. Opening a pipe would wait, and take the job's input. */
function headOf(path: string): string {
  try {
    if (!statSync(path).isFile()) return "";
    const [file, head] = [openSync(path, "r"), Buffer.alloc(HEAD_CHARACTERS)];
    try {
      const bytes = head.subarray(0, readSync(file, head));
      return bytes.includes(0) ? "" : bytes.toString();
    } finally {
      closeSync(file);
    }
  } catch {
    return "";
  }
}
