import type { ChangeView } from "../shared/contract/api/views.ts";
import type { Call } from "./call.ts";
import type { NewPoller } from "./polling.ts";

export interface ChangeOptions {
  /** Called with each answer about a change to many runs that is not done yet. */
  onChangeProgress?: (change: ChangeView) => void;
}

/** Follows a change to many runs until it is done. */
export type FinishChange = (change: ChangeView) => Promise<ChangeView>;

export function changeFinisher(call: Call, newPoller: NewPoller, options: ChangeOptions): FinishChange {
  return async (first) => {
    const poller = newPoller();
    // The first answer counts as contact, so that a restart right after it is outlasted too.
    let change = await poller.ask(async () => first);
    while (!change.done) {
      options.onChangeProgress?.(change);
      await poller.rest();
      change = await poller.ask(() => call("getChange", { params: { id: first.id } }));
    }
    return change;
  };
}
