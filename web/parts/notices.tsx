import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../shared/contract/units.ts";
import { Sentence } from "./states.tsx";

interface Notice {
  text: string;
  failed: boolean;
  /** A button beside the text, such as "Undo". */
  offer?: { title: string; accept(): void };
}

let show: (notice: Notice) => void = () => {};

export function announce(notice: Notice): void {
  show(notice);
}

/** The outcome of the latest action. A refusal or an offer stays until it is dismissed. */
export function Notices(): VNode {
  const [notice, setNotice] = useState<Notice>();
  useEffect(() => {
    show = setNotice;
    const fades = notice && !notice.failed && !notice.offer;
    const timer = fades ? setTimeout(() => setNotice(undefined), 8 * SECOND) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notices" role="status">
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
