import { isEnded, type Status } from "../../contract/schema/status.ts";
import type { Settings } from "../../contract/settings.ts";
import { resultsOf } from "../results/reported.ts";
import { asItRan, firstCountedAttempt } from "../results/run-results.ts";
import type { Value } from "../results/value.ts";
import type { Entry } from "../runs/entry.ts";
import { type Run, startOf } from "../runs/run.ts";
import { outputDirOf } from "../spec/folders.ts";
import { isMap } from "../spec/merge.ts";

/** A step that a later one refers to, as it was read. */
export interface Earlier {
  entry: Entry;
  /** Of a sweep, if the later step asks for it. */
  best?: Run;
}

interface RunFacts {
  id?: string;
  outputDir?: string;
  results: Record<string, Value>;
  params: Record<string, string>;
}

/** What `steps.NAME` stands for. */
export interface Facts extends RunFacts {
  status: Status;
  best: RunFacts;
}

function runFacts(settings: Settings, entry: Entry | undefined): RunFacts {
  const run = entry?.kind === "run" ? asItRan(entry) : undefined;
  return {
    id: entry?.id,
    outputDir: entry && run?.given.at === undefined ? outputDirOf(settings, entry.id) : undefined,
    results: resultsOf(run?.reported),
    params: run?.given.params ?? {},
  };
}

export function factsOf(settings: Settings, { entry, best }: Earlier): Facts {
  return { ...runFacts(settings, entry), status: entry.status, best: runFacts(settings, best) };
}

export function valueAt(variables: unknown, path: string[]): Value | undefined {
  const found = path.reduce<unknown>(
    (map, key) => (isMap(map) && Object.hasOwn(map, key) ? map[key] : undefined),
    variables,
  );
  return isMap(found) ? undefined : (found as Value | undefined);
}

/** Whether its values are those that it ended with, and no rerun is on its way downstream. */
export function isFinal({ entry, best }: Earlier): boolean {
  return [entry, best ?? entry].every((each) => isEnded(each.status) && !each.invalidating);
}

/** Whether a job of it may have reported something that counts. */
export function hasRun(entry: Entry): boolean {
  if (entry.bypassed || entry.status === "upstream-failed") return false;
  if (entry.kind !== "run" || entry.archived >= firstCountedAttempt(entry)) return true;
  return entry.attempts.some((each) => each.number >= firstCountedAttempt(entry) && startOf(each) !== undefined);
}
