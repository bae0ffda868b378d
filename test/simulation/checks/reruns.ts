import { isFailure } from "../../../shared/contract/schema/status.ts";
import { rootOf, setsAround } from "../../../shared/rules/runs/id.ts";
import type { RunRequest } from "../asked.ts";
import { sourcesOf } from "../step-names.ts";
import type { Check, Scene } from "./check.ts";

/** A run goes again at most once for each rerun that selects it, and once for each new generation of a parent or source. */
export function reruns({ world, asked }: Scene): Check {
  const generations = new Map<string, number>();
  /** The runs that have gone again, and the sets around them. */
  const revived = new Set<string>();
  const accounts = new Map<string, { times: number; requests: Set<RunRequest>; parents: Set<string> }>();
  const isTouched = (id: string): boolean =>
    revived.has(id) ||
    asked.ofRuns.some(({ action, selected }) => action === "rerun" && [...selected].some((one) => rootOf(one) === id));

  return {
    entryWritten(_, after) {
      if (after) generations.set(after.id, after.generation);
    },
    runWritten(before, run) {
      if (!before) return;
      const isRestarted = run.afterStop === "restart" && before.afterStop !== "restart";
      if (run.generation === before.generation && !isRestarted) return;
      world.count("reruns traced");
      const { id } = run;
      // A rerun anywhere in a pipeline lifts the bar on all that its failure blocked.
      const isResumed = before.endedBy === "fail-fast" && isTouched(rootOf(id));
      const account = accounts.get(id) ?? { times: 0, requests: new Set(), parents: new Set() };
      accounts.set(id, account);
      for (const request of asked.forRun(id, "rerun")) {
        if (request.answeredAt === undefined && (request.force || isFailure(before.status)))
          account.requests.add(request);
      }
      for (const parent of [...before.after, ...sourcesOf(before)])
        if (revived.has(parent) || isTouched(rootOf(parent))) account.parents.add(parent);
      const fromParents = [...account.parents].reduce((sum, parent) => sum + (generations.get(parent) ?? 0), 0);
      if (!isResumed && ++account.times > account.requests.size + fromParents)
        world.fail(`rerun: run ${id} was rerun unasked`);
      for (const each of [...setsAround(id), id]) revived.add(each);
    },
  };
}
