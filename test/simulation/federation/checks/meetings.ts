import { openAttempt } from "../../../../shared/rules/runs/run.ts";
import type { Check } from "../../checks/check.ts";
import { runOf, type SimulatedJob } from "../../job.ts";
import { labelOf, type Placement } from "../placements.ts";
import type { Stage } from "./stage.ts";

function portOf({ env }: SimulatedJob, party = ""): string | undefined {
  return env[`SLOTWISE_PARTY_${party.toUpperCase()}_PORT`];
}

/** A job at a peer finds what it needs: the other parties at the ports that it was given, and its earlier output. */
export function meetings({ site, placements }: Stage): Check {
  const { world, records } = site;

  const checkFolder = (placement: Placement, job: SimulatedJob): void => {
    const { home, run, party } = placement;
    // Only the last peer that it was started at is remembered.
    if (placements.isDisowned(placement) || home.asked.forRun(run, "edit").length > 0) return;
    const earlier = placements.ofRun(home, run).flatMap((other) => (other.party === party ? other.jobs : []));
    if (earlier.some(({ env }) => env.SLOTWISE_OUTPUT !== job.env.SLOTWISE_OUTPUT))
      world.fail(`outputs: ${labelOf(placement)} does not get the folder that it had before`);
  };

  return {
    jobSubmitted(job) {
      const placement = placements.behind(records.run(runOf(job)));
      if (placement) checkFolder(placement, job);
      const [home, id] = placement ? [placement.home, placement.run] : [site, runOf(job)];
      const run = home.records.run(id);
      const parties = (run && openAttempt(run)?.jobs) ?? [];
      if (!run || job.env.SLOTWISE_PARTY === undefined) return;
      const unknown = parties.find(({ party, optional }) => !optional && !portOf(job, party));
      if (unknown) world.fail(`ports: ${job.id} of run ${id} of ${home.name} has none for party ${unknown.party}`);
      const remote = parties.flatMap(({ name }) => placements.named(home, name)?.jobs ?? []);
      // An optional party that nobody was told of may come back at another port.
      const isOtherParty = ({ env }: SimulatedJob): boolean => env.SLOTWISE_PARTY !== job.env.SLOTWISE_PARTY;
      for (const other of [...home.scene.batch.jobsOf(run), ...remote].filter(isOtherParty)) {
        world.count("ports compared");
        for (const party of [job, other].map(({ env }) => env.SLOTWISE_PARTY)) {
          const [one, another] = [job, other].map((each) => portOf(each, party));
          if (one && another && one !== another)
            world.fail(`ports: party ${party} of run ${id} of ${home.name} is at both ${one} and ${another}`);
        }
      }
    },
  };
}
