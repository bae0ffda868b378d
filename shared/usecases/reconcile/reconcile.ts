import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import type { Work } from "../../contract/protocol.ts";
import { changes } from "../../engine/changes/change.ts";
import { workOff } from "../../engine/changes/work.ts";
import type { Context } from "../../engine/context.ts";
import { dropIfAbandoned, type Marker, markers } from "../../engine/markers.ts";
import { dispatch } from "../../engine/slots/dispatch.ts";
import { changeKey, MARKER_PARTITIONS, reconcilerKey } from "../../ports/keys.ts";
import { type Page, Table } from "../../ports/table.ts";
import { auditSlots } from "./audit.ts";
import { reconcileEntry } from "./entries.ts";
import { expire } from "./expire.ts";
import { reconcileScheduleWork } from "./schedules.ts";

/** Each marker may cost a DescribeExecution, of which AWS allows a burst of 250 and then 10 a second. */
const MARKERS_PER_PASS = 100;

const cursors = new Table<{ after?: string }>();

/** The minute's pass. Events do the work; this makes it certain. It fails at the end if any part of it did. */
export async function reconcile(context: Context, everything = false): Promise<void> {
  const failures: unknown[] = [];
  const failed = (error: unknown): undefined => {
    context.log.error(`the reconciler met an error: ${messageOf(error)}`);
    failures.push(error);
  };
  const tolerate = <T>(part: Promise<T>): Promise<T | undefined> => part.catch(failed);

  await tolerate(auditSlots(context, failed));
  await Promise.all(
    Object.values(MARKER_PARTITIONS).map(async (partition) => {
      let after: string | undefined;
      do {
        const page = await tolerate(
          everything
            ? markers.page(context, partition, { after, limit: MARKERS_PER_PASS })
            : nextMarkers(context, partition),
        );
        const toDispatch = new Set<string>();
        await pMap(page?.items ?? [], ({ value }) => tolerate(reconcileWork(context, value, toDispatch)), {
          concurrency: 4,
        });
        await tolerate(dispatch(context, toDispatch));
        after = page?.next;
      } while (everything && after);
    }),
  );
  await tolerate(expire(context));
  if (failures.length > 0)
    throw new AggregateError(failures, `${failures.length} parts of the pass failed: ${messageOf(failures[0])}`);
}

/** The cursor moves before the work is done, so that a marker which always fails cannot hold up the others. */
async function nextMarkers(context: Context, partition: string): Promise<Page<Marker>> {
  const key = reconcilerKey(partition);
  const after = (await cursors.get(context, key))?.value.after;
  const page = await markers.page(context, partition, { after, limit: MARKERS_PER_PASS });
  if (page.next !== after) await cursors.put(context, key, { after: page.next });
  return page;
}

/** Carries on with work that was left for later. */
export async function carryOn(context: Context, work: Work): Promise<void> {
  const toDispatch = new Set<string>();
  await reconcileWork(context, work, toDispatch);
  await dispatch(context, toDispatch);
}

async function reconcileWork(context: Context, work: Work | Marker, toDispatch: Set<string>): Promise<void> {
  const marker = "markedAt" in work ? work : undefined;
  if (work.kind === "group") toDispatch.add(work.id);
  else if (work.kind === "run") await reconcileEntry(context, work.id, marker, toDispatch);
  else if (work.kind !== "change") await reconcileScheduleWork(context, work);
  else {
    const change = await changes.get(context, changeKey(work.id));
    if (change) await workOff(context, change);
    else if (marker) await dropIfAbandoned(context, marker);
  }
}
