import { isEnded } from "../../../../shared/contract/schema/status.ts";
import { MINUTE, SECOND } from "../../../../shared/contract/units.ts";
import { openAttempt } from "../../../../shared/rules/runs/run.ts";
import type { Check } from "../../checks/check.ts";
import { labelOf, type Placement } from "../placements.ts";
import type { Stage } from "./stage.ts";

/** A job that its initiator no longer wants is stopped once the link allows, so a cancel made during a cut arrives. */
export function stops({ site, placements, network }: Stage): Check {
  const { world, records } = site;
  const unwantedSince = new Map<Placement, number>();

  const isUnwanted = (placement: Placement): boolean => {
    const { home, hosted, wasToldToStart } = placement;
    if (home !== site || !wasToldToStart || !hosted || isEnded(hosted.status) || hosted.afterStop) return false;
    const run = records.run(placement.run);
    return !placements.isDisowned(placement) && (!run || openAttempt(run)?.verdict !== undefined);
  };

  const check = (leeway: number): void => {
    const now = world.clock.now();
    for (const placement of placements.all().filter(isUnwanted)) {
      if (!network.isWhole(site, placement.host)) continue;
      const since = unwantedSince.get(placement) ?? now;
      unwantedSince.set(placement, since);
      if (now - since > leeway) world.fail(`stop: ${labelOf(placement)} is no longer wanted, and goes on`);
    }
  };

  return { everySecond: () => check(3 * SECOND), everyCalmMinute: () => check(MINUTE + 30 * SECOND) };
}
