import type { SpanView, UsagePage } from "../../contract/api/usage-routes.ts";
import { DAY, formatInstant, MINUTE, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { latestEnded } from "../../engine/runs/ends.ts";
import { allAttempts, readEntries } from "../../engine/runs/store.ts";
import { submissions } from "../../engine/runs/traverse.ts";
import { readLedgers } from "../../engine/scheduling/ledger.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { type Run, startOf } from "../../rules/runs/run.ts";
import { holderIds } from "../../rules/scheduling/ledger.ts";
import { nameOf } from "../../rules/spec/effective.ts";
import { type Cursor, type Memory, readCursor, writeCursor } from "../../rules/usage-cursor.ts";
import { listReservations } from "../query/reservations.ts";
import { cardsView, instantView } from "../query/views.ts";
import { blocksOf } from "./blocks.ts";

// The first pass reads every submission that is live or ended in the window. Later passes read only those that hold
// slots, held them last time or have ended since, so watching costs the same however long the queue or the history is.

const MOST_READ = 1_000;
const MOST_SPANS = 4_000;
/** An end is stamped a moment before it is written, and by another machine's clock. */
const OVERLAP = 10 * SECOND;
/** After a longer pause, a live submission may have had its slots and given them back unseen, so all are read. */
const LONGEST_PAUSE = MINUTE;

export async function readUsage(context: Context, request: { window?: number; cursor?: string }): Promise<UsagePage> {
  const now = context.clock.now();
  const since = now - (request.window === undefined ? DAY : request.window * SECOND);
  const cursor = readCursor(request.cursor);
  const { last, current } = cursor;
  const memory: Memory = current ?? { startedAt: now, holders: [], marks: [] };
  const known = new Set(last?.marks);
  const holding = await holdingSubmissions(context);
  const spans: SpanView[] = [];
  const reservations = await listReservations(context);
  const page = (next: Cursor): UsagePage => ({
    spans,
    reservations,
    now: formatInstant(now),
    cursor: writeCursor(next),
    more: next.current !== undefined,
  });

  const isSoon = last && memory.startedAt - last.startedAt <= LONGEST_PAUSE;
  const live = isSoon ? [...holding, ...last.holders] : undefined;
  let read = 0;
  for await (const { entry, endedAt } of toVisit(context, cursor, live, since)) {
    const isResumed = current?.position.id === entry.id && current.position.endedAt === endedAt;
    const comesAgain = holding.has(entry.id) || (endedAt ?? 0) > now - OVERLAP;
    for await (const block of blocksOf(context, entry, isResumed ? current.position.path : [])) {
      const { path, size, mark } = block;
      if (read >= MOST_READ || spans.length >= MOST_SPANS) {
        return page({ last, current: { ...memory, position: { id: entry.id, endedAt, path } } });
      }
      if (mark && comesAgain) memory.marks.push(mark);
      if (mark && known.has(mark)) continue;
      read += size;
      for (const run of await block.read()) {
        const found = await spansOf(context, run, since);
        spans.push(...found);
        const isOpen = found.at(-1)?.endedAt === null;
        if (isOpen && !memory.holders.includes(entry.id)) memory.holders.push(entry.id);
      }
    }
  }
  return page({ last: memory });
}

async function holdingSubmissions(context: Context): Promise<Set<string>> {
  const ledgers = await readLedgers(context, "group", await groupNames(context));
  return new Set(holderIds(ledgers.values()).map(rootOf));
}

/** The live ones first, by default all: one that ends meanwhile is then seen twice, instead of never. */
async function* toVisit(
  context: Context,
  { last, current }: Cursor,
  live: string[] | undefined,
  since: number,
): AsyncGenerator<{ entry: Entry; endedAt?: number }> {
  const { id: from, endedAt } = current?.position ?? {};
  if (endedAt === undefined && live) {
    const ids = live.map(Number).filter((id) => !from || id <= Number(from));
    const found = await readEntries(context, ids.sort((a, b) => b - a).map(String));
    for (const { value } of found) if (value.endedAt === undefined) yield { entry: value };
  } else if (endedAt === undefined) {
    const range = { liveOnly: true, newestFirst: true, from };
    for await (const { value } of submissions(context, range)) yield { entry: value };
  }
  const earliest = Math.max(since, last ? last.startedAt - OVERLAP : 0);
  const position = from && endedAt !== undefined ? { id: from, endedAt } : undefined;
  for await (const entry of latestEnded(context, last ? 10 : 100, position)) {
    if ((entry.endedAt ?? 0) < earliest) return;
    yield { entry, endedAt: entry.endedAt };
  }
}

async function spansOf(context: Context, run: Run, since: number): Promise<SpanView[]> {
  return (await allAttempts(context, run))
    .filter(({ endedAt = since }) => endedAt >= since)
    .map((attempt) => ({
      id: run.id,
      name: nameOf(run.given),
      attempt: attempt.number,
      group: attempt.group,
      slots: attempt.slots,
      gpus: attempt.gpus,
      ...cardsView(attempt),
      status: (attempt.endedAt !== undefined && attempt.verdict?.status) || run.status,
      grantedAt: formatInstant(attempt.grantedAt),
      startedAt: instantView(startOf(attempt)),
      endedAt: instantView(attempt.endedAt),
    }));
}
