import type { ScheduleDefinition } from "../../contract/schema/schedule.ts";
import type { Author } from "../people/principal.ts";
import type { Rule } from "./rule.ts";

export interface Schedule {
  name: string;
  definition: ScheduleDefinition;
  rule: Rule;
  /** Its owner, as whom it acts. Format 1 and a deployment store none. */
  author?: Author;
  createdAt: number;
  /** When the rule last changed or the schedule was last resumed. */
  armedAt: number;
  /** Why it is paused, if it is. */
  pause?: string;
  /** The `generation` of the marker that was put before this version was written. */
  change: number;
  /** Set only on the version that creates a schedule with `now`. */
  firesNow?: boolean;
}

export const DEFAULT_CATCH_UP_SECONDS = 86_400;
