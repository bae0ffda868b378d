import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../shared/contract/units.ts";
import { useConnection } from "../api/connection.ts";
import { clockTime } from "../format.ts";
import { Sentence } from "./states.tsx";

interface Notice {
  text: string;
  failed: boolean;
  /** It failed because the scheduler was away, which stops being true. */
  isOutage?: boolean;
  /** A button beside the text, such as "Undo". */
  offer?: { title: string; accept(): void };
}

const RECOVERED = "The scheduler answers again. Your last change was not confirmed, so look whether it was made.";

let show: (notice: Notice) => void = () => {};

export function announce(notice: Notice): void {
  show(notice);
}

/** The outcome of the latest action, and a warning while the scheduler is silent. A refusal or an offer stays until it is dismissed. */
export function Notices(): VNode {
  const [notice, setNotice] = useState<Notice>();
  const { silentSince, isAway } = useConnection();
  useEffect(() => {
    show = setNotice;
    const fades = notice && !notice.failed && !notice.offer;
    const timer = fades ? setTimeout(() => setNotice(undefined), 8 * SECOND) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    if (notice?.isOutage && !isAway) setNotice({ text: RECOVERED, failed: false });
  }, [notice, isAway]);
  return (
    <div class="notices" role="status">
      {silentSince !== undefined && (
        <div class="notice stale">
          A request of {clockTime(silentSince, true)} has had no answer from the scheduler. What this page shows may be
          out of date.
        </div>
      )}
      {notice && (
        <div class={notice.failed ? "notice failed" : "notice"}>
          <Sentence text={notice.text} />
          {notice.offer && (
            <button
              type="button"
              onClick={() => {
                setNotice(undefined);
                notice.offer?.accept();
              }}
            >
              {notice.offer.title}
            </button>
          )}
          <button type="button" class="quiet" onClick={() => setNotice(undefined)}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
