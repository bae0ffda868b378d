import { SECOND } from "../../../shared/contract/units.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import type { World } from "../world.ts";

/** Without faults: a wait is rounded up to a second, and the steps around it take less than the rest. */
const LATE_AFTER = 3 * SECOND;

/** Fails if something that was due at this instant, and has not happened, is overdue by now. */
export function checkNotLate(world: World, run: Run, what: string, dueAt: number): void {
  if (world.clock.now() > dueAt + LATE_AFTER) world.fail(`late: ${what} of run ${run.id} has not taken effect`);
}
