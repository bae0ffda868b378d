import type { ComponentChildren } from "preact";
import { Link } from "wouter-preact";
import type { EntryView } from "../../shared/contract/api/views.ts";
import { dateTime } from "../format.ts";
import { runPath } from "../navigation.ts";

const PARENTS_NAMED = 8;

/** What runs, sweeps and pipelines all have. */
export function sourceFacts(entry: EntryView): Record<string, ComponentChildren> {
  return {
    Group: <Link href={`/queue?group=${entry.group}`}>{entry.group}</Link>,
    Submitted: dateTime(entry.createdAt),
    By: entry.submittedBy?.split("/").at(-1),
    Schedule: entry.schedule && <Link href={`/schedules/${entry.schedule}`}>{entry.schedule}</Link>,
    Task: entry.taskId,
    After: entry.after.length > 0 && (
      <span class="detail mono">
        {entry.after.slice(0, PARENTS_NAMED).map((id) => (
          <Link key={id} href={runPath(id)}>
            {id}
          </Link>
        ))}
        {entry.after.length > PARENTS_NAMED && `and ${entry.after.length - PARENTS_NAMED} more`}
      </span>
    ),
    Ended: entry.endedAt && dateTime(entry.endedAt),
  };
}
