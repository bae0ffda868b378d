import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import type { Work } from "../../contract/protocol.ts";
import { SECOND } from "../../contract/units.ts";
import { changes } from "../../engine/changes/change.ts";
import { workOff } from "../../engine/changes/work.ts";
import type { Context } from "../../engine/context.ts";
import { pushNews } from "../../engine/hosting/news.ts";
import { continueRevocation } from "../../engine/hosting/revoke.ts";
import { dropIfAbandoned, type Marker, markers } from "../../engine/markers.ts";
import { bill } from "../../engine/money/bill.ts";
import { enforceBudgets } from "../../engine/money/enforce.ts";
import { seedUsage } from "../../engine/money/seed.ts";
import { overflow } from "../../engine/peers/overflow.ts";
import { sendUpload } from "../../engine/peers/upload.ts";
import { type Unfinished, unfinished } from "../../engine/runs/unfinished.ts";
import { dispatch } from "../../engine/scheduling/dispatch.ts";
import { changeKey, MARKER_PARTITIONS, reconcilerKey, UNFINISHED } from "../../ports/keys.ts";
import { type Page, Table } from "../../ports/table.ts";
import { type PoolId, poolId } from "../../rules/scheduling/ledger.ts";
import { pullRun } from "../peers/news.ts";
import { auditSlots } from "./audit.ts";
import { reconcileDue } from "./due.ts";
import { reconcileEntry, reconcileExpansion, reconcileSubmission } from "./entries.ts";
import { expire } from "./expire.ts";
import { reconcileScheduleWork } from "./schedules.ts";
import { upgradeLists } from "./upgrade.ts";

/** Each item may cost a DescribeExecution, of which AWS allows a burst of 250 and then 10 a second. */
const ITEMS_PER_PASS = 100;

/** The writer of a younger mark is most likely still at work. */
const EFFECTS_TAKE = 15 * SECOND;

/** API Gateway waits this long. A second worker could change a run after the request has answered that it did not. */
const REQUESTS_TAKE = 30 * SECOND;

const cursors = new Table<{ after?: string }>();

/** The minute's pass. Events do the work; this makes it certain. It fails at the end if any part of it did. */
export async function reconcile(context: Context, everything = false): Promise<void> {
  const failures: unknown[] = [];
  const failed = (error: unknown): undefined => {
    context.log.error(`the reconciler met an error: ${messageOf(error)}`);
    failures.push(error);
  };
  const tolerate = <T>(part: Promise<T>): Promise<T | undefined> => part.catch(failed);

  const toDispatch = new Set<PoolId>();
  /** Works off the next page of a list, or all of it. */
  const lap = async <T>(table: Table<T>, partition: string, act: (items: T[]) => Promise<unknown>): Promise<void> => {
    let after: string | undefined;
    do {
      const page = await (everything
        ? table.page(context, partition, { after, limit: ITEMS_PER_PASS })
        : nextPage(context, table, partition));
      await act(page.items.map(({ value }) => value));
      after = page.next;
    } while (everything && after);
  };
  const eachOf = <T>(items: Iterable<T>, act: (item: T) => Promise<void>): Promise<unknown> =>
    pMap(items, (item) => tolerate(act(item)), { concurrency: 4 });
  const isOlder = ({ markedAt }: Marker | Unfinished, age: number): boolean =>
    everything || Math.abs(context.clock.now() - markedAt) >= age;
  const isLeft = (marker: Marker): boolean => marker.kind !== "change" || isOlder(marker, REQUESTS_TAKE);
  const repair = (marks: Unfinished[]): Promise<unknown> => {
    const overdue = marks.filter((mark) => isOlder(mark, EFFECTS_TAKE));
    return eachOf(new Set(overdue.map(({ id }) => id)), (id) => reconcileEntry(context, id, toDispatch));
  };

  await tolerate(upgradeLists(context, toDispatch));
  await tolerate(auditSlots(context, everything, toDispatch, failed));
  await tolerate(reconcileDue(context));
  await tolerate(lap(unfinished, UNFINISHED, repair));
  await tolerate(bill(context));
  await tolerate(enforceBudgets(context));
  await tolerate(dispatch(context, toDispatch));
  toDispatch.clear();
  await Promise.all([
    tolerate(
      lap(markers, MARKER_PARTITIONS.other, (items) =>
        eachOf(items.filter(isLeft), (item) => reconcileWork(context, item, toDispatch)),
      ),
    ),
    tolerate(
      lap(markers, MARKER_PARTITIONS.submissions, (items) =>
        eachOf(items, (item) => reconcileSubmission(context, item, toDispatch)),
      ),
    ),
  ]);
  await tolerate(dispatch(context, toDispatch));
  await tolerate(overflow(context));
  await tolerate(seedUsage(context));
  await tolerate(expire(context));
  if (failures.length > 0)
    throw new AggregateError(failures, `${failures.length} parts of the pass failed: ${messageOf(failures[0])}`);
}

/** The cursor moves before the work is done, so that an item which always fails cannot hold up the others. */
async function nextPage<T>(context: Context, table: Table<T>, partition: string): Promise<Page<T>> {
  const key = reconcilerKey(partition);
  const after = (await cursors.get(context, key))?.value.after;
  const page = await table.page(context, partition, {
    after,
    limit: partition === UNFINISHED ? 10 * ITEMS_PER_PASS : ITEMS_PER_PASS,
  });
  if (page.next !== after) await cursors.put(context, key, { after: page.next });
  return page;
}

/** Carries on with work that was left for later. */
export async function carryOn(context: Context, work: Work): Promise<void> {
  const toDispatch = new Set<string>();
  await reconcileWork(context, work, toDispatch);
  await dispatch(context, toDispatch);
  // A dispatcher hands that over, which the reconciler's own cannot.
  if (["due", "pull", "upload", "expansion"].includes(work.kind)) await overflow(context);
}

async function reconcileWork(context: Context, work: Work | Marker, toDispatch: Set<string>): Promise<void> {
  const marker = "markedAt" in work ? work : undefined;
  if (work.kind === "pool") toDispatch.add(work.id);
  else if (work.kind === "group") toDispatch.add(poolId("group", work.id));
  else if (work.kind === "due") await reconcileDue(context);
  else if (work.kind === "run") await reconcileEntry(context, work.id, toDispatch);
  else if (work.kind === "upload") await sendUpload(context, work.id);
  else if (work.kind === "pull") await pullRun(context, work.id);
  else if (work.kind === "overflow") await overflow(context, [work.id]);
  else if (work.kind === "news") await pushNews(context, work.id);
  else if (work.kind === "revocation") await continueRevocation(context, work.id, marker);
  else if (work.kind === "expansion") await reconcileExpansion(context, work.id, marker);
  else if (work.kind !== "change") await reconcileScheduleWork(context, work);
  else {
    const change = await changes.get(context, changeKey(work.id));
    if (change) await workOff(context, change);
    else if (marker) await dropIfAbandoned(context, marker);
  }
}
