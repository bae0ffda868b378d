import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { EntryView, Explanation } from "../../shared/contract/api/views.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { usePolled } from "../api/queries.ts";
import { deadline, relative, withLocalDelay } from "../format.ts";
import { Sentence } from "./states.tsx";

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

/** Each explanation is a request of its own, so only rows in view ask, and seldom. */
export function Why({ entry: { id, status } }: { entry: Pick<EntryView, "id" | "status"> }): VNode {
  const element = useRef<HTMLSpanElement>(null);
  const [inView, setInView] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((changes) => setInView(changes.at(-1)?.isIntersecting ?? false));
    const row = element.current?.closest("tr");
    if (row) observer.observe(row);
    return () => observer.disconnect();
  }, []);
  const { data, error } = usePolled(
    "explainRun",
    { params: { id } },
    { enabled: inView, slowness: isEnded(status) ? 30 : 6, perRow: true, version: status },
  );
  // The row already names the run, and its buttons stand for the advice.
  const brief =
    data &&
    withLocalDelay(reasonOf(data))
      .replace(`Run ${id} `, "")
      .replace(/^The \w+ \S+ has [^;]*; /, "")
      .replace(/; (see )?`slotwise .*$|\.$/s, "");
  return (
    <span ref={element} class="why muted" title={data && withLocalDelay(data.why)}>
      <Sentence text={brief ?? error?.message ?? "…"} /> {data?.startsBy && <StartsBy at={data.startsBy} />}
    </span>
  );
}
