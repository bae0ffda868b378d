import { isSuccess } from "../../../../shared/contract/schema/status.ts";
import type { Check } from "../../checks/check.ts";
import { runOf, type SimulatedJob } from "../../job.ts";
import { labelOf, liveJobsOf, type Placement } from "../placements.ts";
import type { Site } from "../site.ts";
import type { Stage } from "./stage.ts";

/** A job as its initiator sees it, wherever it runs. */
interface Work {
  job: SimulatedJob;
  party?: string;
  attempt?: number;
  placement?: Placement;
}

/** No job runs twice: none is live beside another for the same work, and none follows another without a reason. */
export function once({ site, placements }: Stage): Check {
  const { world, records } = site;

  const workOf = (home: Site, id: string): Work[] => [
    ...[...home.spending.meters.values()]
      .filter(({ job }) => runOf(job) === id)
      .map(({ job }) => ({ job, party: job.env.SLOTWISE_PARTY, attempt: Number(job.env.SLOTWISE_ATTEMPT) })),
    ...placements
      .ofRun(home, id)
      .flatMap((placement) => placement.jobs.map((job) => ({ ...placement, job, placement }))),
  ];

  /** How often the run may have been started anew: for what people asked, or for what really went wrong. */
  const reasonsFor = (home: Site, id: string, work: Work[]): number => {
    const run = home.records.run(id);
    const reruns = home.asked.ofRuns.filter(({ action }) => action === "rerun").length;
    const requeues = home.asked.forRun(id, "requeue").length;
    const preemptions = run?.given.preemptible ? run.attempts.filter(({ requeue }) => requeue?.by).length : 0;
    const asked = reruns + requeues + preemptions + (run?.archived ?? 0);
    const atHome = work.filter(({ job, placement }) => !placement && job.endedAt !== undefined && job.exitCode !== 0);
    const timeouts = run?.attempts.filter(({ verdict }) => verdict?.status === "timed-out").length ?? 0;
    const unasked = atHome.filter(({ job }) => !job.isTerminated || job.lostItsHost).length + timeouts;
    // A host retries a whole run itself, so its end there is final.
    const atPeers = placements.ofRun(home, id).filter(({ party, wasToldToStart, hosted }) => {
      if (party === undefined || !wasToldToStart || hosted?.endedAt === undefined) return false;
      return !isSuccess(hosted.status) && (hosted.canceller === undefined || hosted.status !== "cancelled");
    });
    const lapses = placements.ofRun(home, id).filter(({ party, hosted }) => party && hosted?.hosted?.leaseUntil);
    return asked + unasked + atPeers.length + lapses.length;
  };

  return {
    jobSubmitted(job) {
      const placement = placements.behind(records.run(runOf(job)));
      const [home, id] = placement ? [placement.home, placement.run] : [site, runOf(job)];
      if (placements.ofRun(home, id).length === 0) return;
      const work = workOf(home, id);
      const own = work.find((each) => each.job === job);
      const label = placement ? labelOf(placement) : `run ${id} of ${site.name}`;
      const others = work.filter((each) => each !== own);
      const rival = others.find(
        (other) => other.job.stoppedAt === undefined && (other.party === own?.party || other.attempt !== own?.attempt),
      );
      if (rival) world.fail(`twice: ${label} got ${job.id} while ${rival.job.id} was live`);
      if (placement?.party !== undefined && placement.jobs.length > 1)
        world.fail(`twice: ${label} got a second job there`);
      if (placement && liveJobsOf(placement).length < placement.jobs.length) return;

      const begun = new Set(work.filter(({ party }) => party === own?.party).map((each) => each.placement ?? each.job));
      if (begun.size > 1) world.count("restarts traced");
      if (begun.size > 1 + reasonsFor(home, id, work)) world.fail(`twice: ${label} was started again for no reason`);
    },
  };
}
