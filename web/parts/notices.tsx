import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../shared/contract/units.ts";
import { Sentence } from "./states.tsx";

interface Notice {
  text: string;
  failed: boolean;
}

let show: (notice: Notice) => void = () => {};

export function announce(notice: Notice): void {
  show(notice);
}

/** The outcome of the latest action. A refusal stays until it is dismissed. */
export function Notices(): VNode {
  const [notice, setNotice] = useState<Notice>();
  useEffect(() => {
    show = setNotice;
    const timer = notice?.failed === false ? setTimeout(() => setNotice(undefined), 8 * SECOND) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notices" role="status">
      {notice && (
        <div class={notice.failed ? "notice failed" : "notice"}>
          <Sentence text={notice.text} />
          <button type="button" class="quiet" onClick={() => setNotice(undefined)}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
