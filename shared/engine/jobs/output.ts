import { askOutputs } from "../../ports/outputs.ts";
import { type Attempt, hasSentHere, type Run } from "../../rules/runs/run.ts";
import { setAsidePath } from "../../rules/runs/set-aside.ts";
import { folderIdOf, outputPath } from "../../rules/spec/folders.ts";
import type { Context } from "../context.ts";

/**
 * Has the run's output folder there before an attempt's first job, whose image may have no `sh` to make it with. By
 * now no earlier job is left to write to it, so this is also when a fresh rerun sets it aside. Gives that rerun's
 * number, which the caller stores with its intent, so that a retry keeps the new folder.
 */
export async function prepareOutput(context: Context, run: Run, attempt: Attempt): Promise<number | undefined> {
  const { outputs, hostProcesses } = context.settings;
  if (!outputs || hasSentHere(attempt)) return undefined;
  const fresh = run.rerun?.fresh && run.rerun.number !== run.freshened ? run.rerun.number : undefined;
  const setAsideAs = fresh !== undefined && attempt.number > 1 ? setAsidePath(run, attempt.number) : undefined;
  // A host makes the folder itself.
  if (setAsideAs || !hostProcesses)
    await askOutputs(context, { call: "prepare", folder: outputPath(folderIdOf(run)), setAsideAs });
  return fresh;
}
