import { readEntry } from "../runs/store.ts";
import { RUN_ID } from "../schema/fields.ts";
import type { Store } from "../store/table.ts";
import { firingKey, firings, isFiringId } from "./firing.ts";

/** The depth of an event that was raised by this firing's resolver, by this run's job, or from outside. */
export async function depthAfter(store: Store, cause = ""): Promise<number> {
  if (isFiringId(cause)) return ((await firings.get(store, firingKey(cause)))?.value.depth ?? 0) + 1;
  if (RUN_ID.test(cause)) return ((await readEntry(store, cause))?.value.origin?.depth ?? 0) + 1;
  return 1;
}
