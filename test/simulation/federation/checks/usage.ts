import type { Check } from "../../checks/check.ts";
import { runOf } from "../../job.ts";
import { hoursIn, type Meter, stretchOf } from "../../spending.ts";
import { OPERATOR } from "../../team.ts";
import type { Stage } from "./stage.ts";

const ROUNDING = 1e-9;

/** In the end a host has charged a partner for all of its jobs, and a whole run costs at home what it cost there. */
export function usage({ site, placements }: Stage): Check {
  const { world, spending } = site;
  return {
    answered({ answer: { rows } }) {
      if (!rows) return;
      const hosted = placements.all().filter(({ host }) => host === site);
      const away = placements.all().filter(({ home, party }) => home === site && party === undefined);
      const metersOf = (some: typeof away): Meter[] =>
        some.flatMap(({ host, jobs }) => jobs.flatMap(({ id }) => host.spending.meters.get(id) ?? []));
      const own = [...spending.meters.values()].filter(
        ({ job }) => !hosted.some((one) => one.hosted?.id === runOf(job)),
      );

      const compare = (user: string, sure: Meter[], unsure: Meter[] = []): void => {
        for (const unit of ["gpuHours", "usd"] as const) {
          const sum = (meters: Meter[], rate: "least" | "most"): number =>
            meters
              .map(({ job, usdPerHour }) => hoursIn(stretchOf(job)) * (unit === "usd" ? usdPerHour[rate] : job.gpus))
              .reduce((a, b) => a + b, 0);
          const [least, most] = [sum(sure, "least"), sum([...sure, ...unsure], "most")];
          const figure = rows.find((row) => row.user === user)?.[unit] ?? 0;
          if (figure < least - ROUNDING || figure > most + ROUNDING)
            world.fail(`usage: ${user} is charged ${figure} ${unit}, not ${figure < least ? least : most}`);
        }
      };
      // A partner that has been revoked knows only what it had been told, and a job seems to run until its end is heard of.
      const told = away.filter((each) => !placements.isDisowned(each));
      if (metersOf(told).length > 0) world.count("usage reports with runs at peers");
      const asSeen = (meter: Meter): Meter => ({ ...meter, job: { ...meter.job, stoppedAt: meter.endSeenAt } });
      compare(OPERATOR, [...own, ...metersOf(told)], metersOf(away.filter((each) => !told.includes(each))).map(asSeen));
      for (const partner of new Set(hosted.map(({ home }) => home)))
        compare(partner.name, metersOf(hosted.filter(({ home }) => home === partner)));
    },
  };
}
