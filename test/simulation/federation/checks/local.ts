import { SECOND } from "../../../../shared/contract/units.ts";
import { LAPSED } from "../../../../shared/rules/peers/hosted.ts";
import type { Run } from "../../../../shared/rules/runs/run.ts";
import { attemptRecords } from "../../checks/attempt-records.ts";
import { cancels } from "../../checks/cancels.ts";
import { cards } from "../../checks/cards.ts";
import type { Check, Scene } from "../../checks/check.ts";
import { deadlines } from "../../checks/deadlines.ts";
import { delays } from "../../checks/delays.ts";
import { dependencies } from "../../checks/dependencies.ts";
import { holds } from "../../checks/holds.ts";
import { jobs } from "../../checks/jobs.ts";
import { nothingLost } from "../../checks/nothing-lost.ts";
import { once } from "../../checks/once.ts";
import { outcomes } from "../../checks/outcomes.ts";
import { reruns } from "../../checks/reruns.ts";
import { retention } from "../../checks/retention.ts";
import { scheduling } from "../../checks/scheduling.ts";
import { slots } from "../../checks/slots.ts";
import { waiting } from "../../checks/waiting.ts";
import type { SimulatedJob } from "../../job.ts";
import type { Placement } from "../placements.ts";
import type { Stage } from "./stage.ts";

type Family = (scene: Scene) => Check;

/** Two clocks that differ by less are taken to agree. */
const UNSEEN_SKEW = 10 * SECOND;

/** Hides the writes of some runs from a family. */
function sparing(family: Family, isSpared: (run: Run) => boolean): Family {
  return (scene) => {
    const check = family(scene);
    return {
      ...check,
      entryWritten: (before, after) =>
        (after?.kind === "run" && isSpared(after)) || check.entryWritten?.(before, after),
      runWritten: (before, run) => isSpared(run) || check.runWritten?.(before, run),
      granted: (run) => isSpared(run) || check.granted?.(run),
    };
  };
}

/** The checks of a single deployment, each as far as it applies to one with peers. */
export function localFamilies({ site, placements }: Stage): Family[] {
  const isHosted = ({ hosted }: Run): boolean => hosted !== undefined;
  const isRemote = ({ given }: Run): boolean => given.at !== undefined || given.parties !== undefined;

  /** Shows a family a run's jobs at peers among its own, by this site's clock. */
  const withRemoteJobs =
    (family: Family, leeway = 0): Family =>
    (scene) => {
      const seenHere = ({ host, jobs }: Placement): SimulatedJob[] => {
        const skew = site.offset - host.offset;
        const here = (at: number): number => at + skew - (skew === 0 ? 0 : leeway);
        return jobs.map(({ createdAt, startedAt, endedAt, ...job }) => ({
          ...job,
          createdAt: here(createdAt),
          startedAt: startedAt && here(startedAt),
          endedAt: endedAt && here(endedAt),
        }));
      };
      const jobsOf = (run: Run): SimulatedJob[] => [
        ...scene.batch.jobsOf(run),
        ...(run.attempts.at(-1)?.jobs ?? [])
          .flatMap(({ name }) => placements.named(site, name) ?? [])
          .flatMap(seenHere),
      ];
      return family({ ...scene, batch: Object.assign(Object.create(scene.batch), { jobsOf }) });
    };

  /** What depends on a peer takes as long as the next pull. */
  const onTimeOnlyHere =
    (family: Family): Family =>
    (scene) => {
      const runs = (): Run[] => scene.records.runs().filter((run) => !isRemote(run));
      return family({ ...scene, records: Object.assign(Object.create(scene.records), { runs }) });
    };

  const mayBeCancelledByPeer = (run: Run): boolean => {
    if (run.status !== "cancelled" && !run.afterStop) return false;
    const hosted = placements.behind(run);
    if (!hosted) return placements.ofRun(site, run.id).some((each) => placements.isCancelledByHost(each));
    const { reason } = typeof run.afterStop === "object" ? run.afterStop : run;
    // The one attempt of a party ends it also if that is requeued.
    const wasRequeued = hosted.party !== undefined && run.attempts.at(-1)?.requeue !== undefined;
    return hosted.wasToldToStop || reason === LAPSED || wasRequeued || placements.isDisowned(hosted);
  };

  return [
    sparing(once, isHosted),
    jobs,
    attemptRecords,
    slots,
    cards,
    nothingLost,
    (scene) => cancels(scene, mayBeCancelledByPeer),
    reruns,
    // The variable that tells this family of a hold at submit travels with its run.
    sparing(holds, ({ hosted, given }) => hosted !== undefined && given.env?.HELD !== undefined),
    (scene) => ({ ...delays(scene), everySecond: undefined }),
    // The timeout of a whole run is its host's to keep, and is checked there.
    sparing(onTimeOnlyHere(withRemoteJobs(deadlines, UNSEEN_SKEW)), ({ given }) => given.at !== undefined),
    waiting,
    scheduling,
    // `endings` checks the failures that a peer causes.
    sparing(withRemoteJobs(outcomes), (run) => run.status === "failed" && isRemote(run)),
    withRemoteJobs(dependencies),
    retention,
  ];
}
