import type { Budget } from "../../../shared/contract/schema/money.ts";
import { lastAccrualOf, periodOf, possiblyUsed, sizeOf, surelyUsed } from "./balances.ts";
import type { Check, Scene } from "./check.ts";

/** 80% and 100% of a budget are announced at most once for a period and amount, and never early. Without faults, once. */
export function announcements(scene: Scene): Check {
  const { world, records } = scene;
  if (!world.team) return {};
  const { policies } = records;
  const told = new Map<string, number>();
  const due = new Set<string>();
  const newsOf = (name: string, budget: Budget, percent: number, at: number): string =>
    `${percent}% of ${name}'s ${sizeOf(budget)} until ${new Date(periodOf(budget, at).to).toISOString()}`;

  return {
    notified({ kind, id: name, status, reason, text }) {
      if (kind !== "budget") return;
      world.count("budget announcements");
      const amount = Number(/ of \$?([\d.,]+)/.exec(reason ?? "")?.[1]?.replaceAll(",", ""));
      const versions = policies.history.map(({ policy }) => policy.budgets[name]);
      const isIt = (budget: Budget | undefined): boolean => budget !== undefined && sizeOf(budget) === amount;
      const budget = versions.find(isIt);
      if (!budget) return world.fail(`announcement: ${name} never had the amount in "${reason}"`);
      const [percent, at] = [Number.parseInt(status, 10), Date.parse(/until (\S+),/.exec(text)?.[1] ?? "") - 1];
      const news = newsOf(name, budget, percent, at);
      told.set(news, (told.get(news) ?? 0) + 1);
      // A request that is sent again may bring back a budget that had been replaced.
      const timesSet = versions.filter((each, index) => isIt(each) && !isIt(versions[index - 1])).length;
      if ((told.get(news) ?? 0) > timesSet) world.fail(`announcement: ${news} came twice`);
      if (!(possiblyUsed(scene, budget, at) >= (amount * percent) / 100))
        world.fail(`announcement: ${news} came early`);
    },

    passEnded(beganAt) {
      for (const [name, budget] of world.isFaultFree ? Object.entries(policies.current.budgets) : []) {
        const now = world.clock.now();
        if (lastAccrualOf(scene, name, now) !== beganAt || periodOf(budget, now).from > beganAt) continue;
        for (const percent of [80, 100]) {
          if (surelyUsed(scene, budget, beganAt) >= (sizeOf(budget) * percent) / 100)
            due.add(newsOf(name, budget, percent, beganAt));
        }
      }
    },

    settled() {
      for (const news of due) if (!told.has(news)) world.fail(`announcement: ${news} never came`);
    },
  };
}
