import { openAttempt, type Run } from "../../../../shared/rules/runs/run.ts";
import type { Check } from "../../checks/check.ts";
import { runOf, workerOf } from "../../job.ts";
import { labelOf, type Placement } from "../placements.ts";
import type { Site } from "../site.ts";
import type { Stage } from "./stage.ts";

/** Nothing starts at a host unbidden or for an attempt that is over, and required parties start together. */
export function starts({ site, placements }: Stage): Check {
  const { world, records } = site;

  /** For each required remote party of the open attempt, the first job that was asked for. */
  const requiredOf = (home: Site, run: Run | undefined): (Placement | undefined)[] => {
    const jobs = (run && openAttempt(run)?.jobs.filter(({ remote, optional }) => remote && !optional)) ?? [];
    return jobs
      .filter((job) => job.party !== undefined && job === jobs.find(({ party }) => party === job.party))
      .map(({ name }) => placements.named(home, name));
  };

  const checkHosted = (placement: Placement): void => {
    const { home } = placement;
    const label = labelOf(placement);
    world.count(placement.party === undefined ? "jobs of whole runs at peers" : "jobs of remote parties");
    if (!placement.wasToldToStart) world.fail(`unbidden: ${label} started before it was told to`);
    const run = home.records.run(placement.run);
    if (!run || !openAttempt(run)?.jobs.some(({ name }) => name === placement.key))
      world.fail(`orphan: ${label} started, although no attempt at home has it`);
    if (!requiredOf(home, run).every((other) => other?.hasHadSlots))
      world.fail(`together: ${label} started before all required parties had slots`);
    for (const limit of Object.keys((run && placement.party === undefined && openAttempt(run)?.limits) || {})) {
      if (!home.records.ledgers.get(`limit#${limit}`)?.holders.some(({ id, weight }) => id === run?.id && weight > 0))
        world.fail(`one owner: ${label} started without the limit ${limit} at home`);
    }
  };

  return {
    jobSubmitted(job) {
      const run = records.run(runOf(job));
      const placement = placements.behind(run);
      if (placement) return checkHosted(placement);
      if (run?.hosted) world.fail(`unbidden: nobody asked for run ${run.id}`);
      const isStarted = (other: Placement | undefined): boolean =>
        other?.hosted !== undefined && other.hosted.hosted?.leaseUntil === undefined;
      if (!requiredOf(site, run).every(isStarted))
        world.fail(`together: ${workerOf(job)} started before all required parties had been started`);
    },
  };
}
