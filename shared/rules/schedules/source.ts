import type { ScheduleDefinition } from "../../contract/schema/schedule.ts";

/** How a schedule chooses its task, in words. */
export function describeSource({ task, resolver, latestProject, latestTag = [] }: ScheduleDefinition): string {
  if (task !== undefined) return task;
  if (resolver !== undefined) return `resolver ${resolver}`;
  const tagged = latestTag.length > 0 ? ` tagged ${latestTag.join(" and ")}` : "";
  return `latest${latestProject === undefined ? "" : ` in ${latestProject}`}${tagged}`;
}
