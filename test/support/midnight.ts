import { beforeEach, vi } from "vitest";
import { DAY } from "../../shared/contract/units.ts";

/** As long as a test may take. */
const MARGIN = 30_000;
const realSetTimeout = setTimeout;

// Budgets and usage reports begin anew at midnight UTC, and jobs are charged by the real clock. So no test spans it.
beforeEach(async () => {
  const left = DAY - (vi.getRealSystemTime() % DAY);
  if (left < MARGIN) await new Promise((resolve) => realSetTimeout(resolve, left + 1_000));
});
