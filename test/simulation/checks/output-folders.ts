import { outputPath } from "../../../shared/rules/spec/folders.ts";
import { attemptOf, runOf } from "../job.ts";
import type { Check, Scene } from "./check.ts";

/** A job finds its folder made. After a fresh rerun nothing older is in it, and each such rerun empties it only once. */
export function outputFolders({ world }: Scene): Check {
  /** The attempts that have written to each folder. */
  const folders = new Map<string, number[]>();
  const setAside = new Set<string>();
  /** By folder: the latest attempt that a fresh rerun is to leave behind, and how often it may still be emptied. */
  const stale = new Map<string, number>();
  const allowed = new Map<string, number>();

  return {
    runWritten(before, { id, rerun, attempts }) {
      if (!rerun || rerun.number === before?.rerun?.number) return;
      const folder = outputPath(id);
      stale.set(folder, rerun.fresh ? (attempts.at(-1)?.number ?? 0) : 0);
      if (rerun.fresh) allowed.set(folder, (allowed.get(folder) ?? 0) + 1);
    },
    folderPrepared({ folder, setAsideAs }) {
      if (setAsideAs && !setAside.has(setAsideAs)) {
        setAside.add(setAsideAs);
        if (folders.get(folder)?.length) {
          world.count("output folders set aside");
          const left = allowed.get(folder) ?? 0;
          if (left === 0) world.fail(`outputs: ${folder} was set aside with no fresh rerun to ask for it`);
          allowed.set(folder, left - 1);
        }
        folders.delete(folder);
      }
      if (!folders.has(folder)) folders.set(folder, []);
    },
    jobSubmitted(job) {
      if (!world.hasOutputFolders) return;
      const [folder, attempt] = [outputPath(runOf(job)), Number(job.env.SLOTWISE_ATTEMPT)];
      const [writers, last] = [folders.get(folder), stale.get(folder) ?? 0];
      if (!writers) world.fail(`outputs: ${attemptOf(job)} has no folder`);
      if (attempt <= last) return;
      if (writers?.some((writer) => writer <= last)) world.fail(`outputs: ${attemptOf(job)} finds old files`);
      writers?.push(attempt);
    },
  };
}
