import { workerOf } from "../job.ts";
import { turnOf } from "../team.ts";
import type { Check, Scene } from "./check.ts";

/** A user's jobs never have more GPUs than their `maxGpus`, apart from those that were granted before it was set. */
export function userCaps({ world, records, batch, spending }: Scene): Check {
  if (!world.team?.hasUsers) return {};
  const { policies } = records;
  return {
    jobSubmitted(job) {
      const user = turnOf(world.team, job.env.OWNER) ?? "";
      const cap = policies.current.users[user]?.maxGpus;
      if (cap === undefined || job.gpus === 0) return;
      const setAt = policies.changedAt(({ users }) => users[user]?.maxGpus);
      const byWorker = new Map([...batch.live, job].map((each) => [workerOf(each), each]));
      const held = [...byWorker.values()]
        .filter((each) => each.env.OWNER === user && (each === job || !each.wasHidden))
        .filter(({ id }) => (spending.meters.get(id)?.grant?.decidedAt ?? 0) > setAt)
        .reduce((sum, { gpus }) => sum + gpus, 0);
      world.count("jobs under a user's cap");
      if (held > cap) world.fail(`user's cap: ${workerOf(job)} takes ${user} to ${held} GPUs, past ${cap}`);
    },
  };
}
