import { isEnded } from "../../../../shared/contract/schema/status.ts";
import { MINUTE, SECOND } from "../../../../shared/contract/units.ts";
import { LAPSED } from "../../../../shared/rules/peers/hosted.ts";
import type { Run } from "../../../../shared/rules/runs/run.ts";
import type { Check } from "../../checks/check.ts";
import { labelOf } from "../placements.ts";
import type { Stage } from "./stage.ts";

function hasLapsed(run: Run | undefined): boolean {
  return (typeof run?.afterStop === "object" ? run.afterStop : run)?.reason === LAPSED;
}

/** A lease lasts as long as was asked and no longer, so an initiator that has vanished holds nothing. */
export function leases({ site, placements }: Stage): Check {
  const { world, records } = site;
  let calmMinutes = 0;

  const checkReleased = (leeway: number): void => {
    const holders = [...records.ledgers.values()].flatMap((ledger) => ledger.holders.map(({ id }) => id));
    for (const placement of placements.all()) {
      const { host, hosted, wasToldToStart, lease } = placement;
      if (host !== site || !hosted || wasToldToStart || world.clock.now() < lease.most + leeway) continue;
      if (!isEnded(hosted.status) || holders.includes(hosted.id))
        world.fail(`lease: ${labelOf(placement)} is kept past its lease`);
    }
  };

  return {
    runWritten(before, run) {
      const placement = placements.behind(run);
      if (!placement || !hasLapsed(run) || hasLapsed(before)) return;
      world.count("leases that ran out");
      const left = placement.lease.least - world.clock.now();
      if (left > 0) world.fail(`lease: that of ${labelOf(placement)} ran out ${left} ms early`);
      if (placement.jobs.length > 0) world.fail(`lease: ${labelOf(placement)} lapsed after it had started`);
    },
    everySecond: () => checkReleased(3 * SECOND),
    everyCalmMinute() {
      if (++calmMinutes > 1) checkReleased(MINUTE + 10 * SECOND);
    },
  };
}
