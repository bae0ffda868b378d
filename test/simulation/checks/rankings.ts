import type { Ranking } from "../../../shared/contract/api/result-routes.ts";
import type { SetView } from "../../../shared/contract/api/views.ts";
import { leadersOf, standingOf } from "../standings.ts";
import type { Check, Scene } from "./check.ts";

/** At rest, a sweep's `best` and its ranking follow from its runs' results, which `results` holds to the logs. */
export function rankings({ world, records, batch }: Scene): Check {
  return {
    answered({ method, path, answer }) {
      const [, id = "", isRanking] = /^\/runs\/([^/]+)(\/results)?$/.exec(path) ?? [];
      const sweep = method === "GET" ? records.entries.get(id) : undefined;
      if (sweep?.kind !== "sweep" || sweep.goal === undefined) return;
      world.count("rankings compared");
      const runs = records.runsOf(id);
      const [leader] = leadersOf(runs);
      const best = isRanking ? (answer.json as Ranking).best : (answer.json as SetView).best?.id;
      if ((best ?? undefined) !== leader?.id) world.fail(`best: ${path} names ${best}, not ${leader?.id}`);

      if (isRanking) {
        for (const row of (answer.json as Ranking).runs) {
          const jobs = runs.filter((run) => run.id === row.id).flatMap((run) => batch.jobsOf(run));
          if (jobs.some(({ env }) => env.LR !== row.params.lr))
            world.fail(`ranking: ${row.id} did not run with its lr`);
        }
        const shown = (answer.json as Ranking).runs.flatMap((row) => records.run(row.id) ?? []).map(standingOf);
        const wanted = runs
          .map(standingOf)
          .sort(([tier, cost], [otherTier, other]) => tier - otherTier || cost - other);
        if (shown.join(" ") !== wanted.join(" "))
          world.fail(`ranking: ${id} is ${shown.join(" ")}, not ${wanted.join(" ")}`);
        return;
      }
      const view = answer.json as SetView;
      if (view.best && view.best.value !== leader?.reported?.values.acc?.value)
        world.fail(`best: ${id} gives ${view.best.value}, which is not the last result of ${view.best.id}`);
      const pruned = runs.filter(({ status, reason }) => status === "skipped" && reason?.includes("pruned")).length;
      if (view.pruned !== pruned) world.fail(`best: ${id} counts ${view.pruned} pruned trials, not ${pruned}`);
    },
  };
}
