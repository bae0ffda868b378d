import type { VNode } from "preact";
import type { Explanation } from "../../shared/contract/api/views.ts";
import { deadline, relative } from "../format.ts";

/** The scheduler's sentence without its promise in UTC, which `StartsBy` gives in the reader's zone. */
export function reasonOf({ why, startsBy }: Explanation): string {
  return why.replace(`; it starts by ${startsBy}`, "");
}

export function StartsBy({ at }: { at: string }): VNode {
  return (
    <time
      class="starts-by tone-kept"
      dateTime={at}
      title="At the latest, unless a run that goes before it joins the queue, or a timeout in its way is raised"
    >
      starts by {deadline(at)}
      {Date.parse(at) > Date.now() && `, ${relative(at)}`}
    </time>
  );
}
