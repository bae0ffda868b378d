import { isEnded } from "../../../shared/contract/schema/status.ts";
import { rootOf } from "../../../shared/rules/runs/id.ts";
import type { Check, Scene } from "./check.ts";

/** Nothing accepted is lost, and nothing is left half done. */
export function nothingLost({ world, records, asked, executions }: Scene): Check {
  const stored = new Set<string>();
  const started = new Set<string>();
  return {
    entryWritten(before, after) {
      if (after) stored.add(after.id);
      if (!before && after?.kind === "run") world.count("runs");
      if (before && !after && !isEnded(before.status) && !records.strays.has(before.id))
        world.fail(`nothing lost: ${before.id} was deleted while ${before.status}`);
    },
    granted({ id }) {
      if (records.strays.has(id)) world.fail(`clean: run ${id} started after it was cleaned`);
    },
    firingWritten(_, after) {
      if (after?.progress.stage === "started") started.add(after.progress.runId);
    },
    leftovers() {
      const entries = [...records.entries.values()];
      return [
        ...entries.flatMap(({ kind, id, status }) => (isEnded(status) ? [] : [`${kind} ${id} is ${status}`])),
        ...entries.flatMap(({ id, removing }) => (removing ? [`${id} is half cleaned`] : [])),
        ...[...records.firings.values()].flatMap(({ id, closed }) => (closed ? [] : [`firing ${id} is open`])),
        ...executions.running().map((name) => `execution ${name} is running`),
        ...[...records.unfinished].map((key) => `item ${key} is left`),
      ];
    },
    settled() {
      for (const id of records.entries.keys()) {
        if (!records.entries.has(rootOf(id))) world.fail(`clean: ${id} was left behind`);
      }
      for (const id of [...asked.accepted, ...started]) {
        if (!stored.has(id)) world.fail(`nothing lost: run ${id} was accepted and never stored`);
      }
    },
  };
}
