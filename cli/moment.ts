import { parseDuration, SECOND } from "../shared/contract/units.ts";
import { readTime } from "../shared/rules/schedules/zones.ts";

/** The instant of a time, read in `zone` unless it has an offset, or of an age such as `2h`. */
export function readMoment(flag: string, typed: string, zone: string): number {
  // A bare number would as soon be a year as an age.
  const age = /[a-z]/i.test(typed) ? parseDuration(typed) : undefined;
  return age === undefined ? readTime(flag, typed, zone) : Math.max(0, Math.floor(Date.now() - age * SECOND));
}
