import type { UsageRow } from "../../../shared/contract/api/money-routes.ts";
import { DAY } from "../../../shared/contract/units.ts";
import { workerOf } from "../job.ts";
import { hoursIn, type Meter, stretchOf, undeniedUntil } from "../spending.ts";
import type { Check, Scene } from "./check.ts";

/** Far less than a millisecond of the cheapest job. */
const ROUNDING = 1e-9;

type Amounts = Pick<UsageRow, "gpuHours" | "usd">;

function labelOf({ day, user, project, group }: Partial<UsageRow>): string {
  return `${user ?? "nobody"} in ${group} for ${project ?? "no project"} on ${day}`;
}

/**
 * Every job is charged exactly once, to its owner and at its price. A report lies between what had been used when it
 * was asked for and when it came, and the last is asked for when all has settled, and after any clean and retention.
 */
export function charges({ world, spending }: Scene): Check {
  /** By label, with each job counted until `endOf` it. */
  const sum = (rate: "least" | "most", endOf: (meter: Meter) => number): Map<string, Amounts> => {
    const sums = new Map<string, Amounts>();
    for (const meter of spending.meters.values()) {
      const { job, payer, usdPerHour } = meter;
      const stretch = { from: job.startedAt ?? Infinity, to: endOf(meter) };
      for (let from = stretch.from - (stretch.from % DAY); from < stretch.to; from += DAY) {
        const hours = hoursIn(stretch, { from, to: from + DAY });
        const label = labelOf({ ...payer, day: new Date(from).toISOString().slice(0, 10) });
        const { gpuHours = 0, usd = 0 } = sums.get(label) ?? {};
        sums.set(label, { gpuHours: gpuHours + hours * job.gpus, usd: usd + hours * usdPerHour[rate] });
      }
    }
    return sums;
  };

  return {
    answered({ path, sentAt, answer }) {
      if (!path.startsWith("/usage/report") || !answer.rows) return;
      world.count("usage reports");
      const now = world.clock.now();
      const least = sum("least", (meter) =>
        (meter.startSeenAt ?? Infinity) < sentAt
          ? Math.min(stretchOf(meter.job).to, sentAt, undeniedUntil(meter, sentAt))
          : 0,
      );
      // A job seems to run until its end is heard of.
      const most = sum("most", ({ job, startSeenAt, endSeenAt = now }) =>
        startSeenAt === undefined ? 0 : endSeenAt < sentAt ? stretchOf(job).to : endSeenAt,
      );
      const reported = new Map(answer.rows.map((row) => [labelOf(row), row]));
      for (const label of new Set([...least.keys(), ...reported.keys()])) {
        for (const unit of ["gpuHours", "usd"] as const) {
          const [low = 0, figure = 0, high = 0] = [least, reported, most].map((sums) => sums.get(label)?.[unit]);
          if (figure < low - ROUNDING) world.fail(`charged too little: ${figure} ${unit}, not ${low}, to ${label}`);
          if (figure > high + ROUNDING) world.fail(`charged too much: ${figure} ${unit}, not ${high}, to ${label}`);
        }
      }
    },

    /** The reports are held to the jobs that were heard of. Only a hidden job may turn up after its attempt. */
    settled() {
      for (const { job, startSeenAt, endSeenAt } of spending.meters.values()) {
        if (job.startedAt === undefined) continue;
        const isCharged = startSeenAt !== undefined && endSeenAt !== undefined;
        world.count(isCharged ? "jobs charged" : "hidden jobs not charged");
        if (!isCharged && (!job.wasHidden || startSeenAt !== undefined))
          world.fail(`charged too little: nothing for ${job.id} of ${workerOf(job)}`);
      }
    },
  };
}
