import type { SpanView, UsagePage } from "../../contract/api/usage-routes.ts";
import { DAY, formatInstant, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { groupNames } from "../../engine/groups/store.ts";
import { latestEnded } from "../../engine/runs/ends.ts";
import { allAttempts, readEntries } from "../../engine/runs/store.ts";
import { submissions } from "../../engine/runs/traverse.ts";
import { readLedgers } from "../../engine/scheduling/ledger.ts";
import { hashOf } from "../../rules/hash.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { rootOf } from "../../rules/runs/id.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { type Attempt, endOf, type Run, startOf } from "../../rules/runs/run.ts";
import { holderIds } from "../../rules/scheduling/ledger.ts";
import { nameOf } from "../../rules/spec/effective.ts";
import {
  type Cursor,
  MARK_LENGTH,
  type Memory,
  type Position,
  readCursor,
  writeCursor,
} from "../../rules/usage-cursor.ts";
import { listReservations } from "../query/reservations.ts";
import { cardsView, instantView } from "../query/views.ts";
import { blocksOf } from "./blocks.ts";
import { followChanges, latestSettledChange } from "./rewrites.ts";

// The first pass reads every submission that is live or ended in the window. Later passes read those that hold slots,
// held them last time or have ended since. One may also have had slots in between and be waiting again, so after the
// ledgers have changed, a pass surveys all live ones. The longer the queue, the more seldom it does.

const MOST_READ = 1_000;
const MOST_SPANS = 4_000;
/** An end is stamped a moment before it is written, and by another machine's clock. */
const OVERLAP = 10 * SECOND;
/** A survey may read this many items at any time, and earns a pause for each further one: 20 items a second. */
const FREE_SURVEY_COST = 200;
const PAUSE_PER_ITEM = SECOND / 20;

export async function readUsage(context: Context, request: { window?: number; cursor?: string }): Promise<UsagePage> {
  const now = context.clock.now();
  const since = now - (request.window === undefined ? DAY : request.window * SECOND);
  const ledgers = [...(await readLedgers(context, "group", await groupNames(context))).values()];
  const given = readCursor(request.cursor);
  const stamp = hashOf(
    ledgers.map(({ stored }) => stored?.revision ?? ""),
    MARK_LENGTH,
  );
  const { last, memory } = given.current
    ? { last: given.last, memory: given.current }
    : await beginPass(context, given.last, stamp, now);
  const from = given.current?.position;
  const known = new Set(last?.marks);
  const spans: SpanView[] = [];
  const reservations = await listReservations(context);
  const page = (next: Cursor): UsagePage => ({
    spans,
    restarted: given.last !== undefined && last === undefined,
    reservations,
    now: formatInstant(now),
    cursor: writeCursor(next),
    more: next.current !== undefined,
  });

  const isSurvey = memory.survey.startedAt === memory.startedAt;
  const live = isSurvey ? undefined : [...holderIds(ledgers).map(rootOf), ...(last?.holders ?? [])];
  let read = 0;
  for await (const { entry, endedAt } of toVisit(context, last, from, live, since)) {
    const isResumed = from?.id === entry.id && from.endedAt === endedAt;
    const comesAgain = endedAt === undefined || endedAt > now - OVERLAP;
    for await (const { path, size, mark, ...block } of blocksOf(context, entry, isResumed ? from.path : [])) {
      if (read >= MOST_READ || spans.length >= MOST_SPANS) {
        return page({ last, current: { ...memory, position: { id: entry.id, endedAt, path } } });
      }
      const isKnown = mark !== undefined && known.has(mark);
      const cost = isKnown ? 1 : size;
      read += cost;
      if (isSurvey && endedAt === undefined) memory.survey.cost += cost;
      let isOpen = false;
      for (const run of isKnown ? [] : await block.read()) {
        const found = await spansOf(context, run, since);
        spans.push(...found);
        isOpen ||= found.at(-1)?.endedAt === null;
      }
      if (isOpen && !memory.holders.includes(entry.id)) memory.holders.push(entry.id);
      // A tally does not hear of all that happens to a run while it holds slots.
      if (mark && comesAgain && !isOpen) memory.marks.push(mark);
    }
  }
  // The next survey needs the marks of what this pass has left out.
  return page({ last: isSurvey ? memory : { ...memory, marks: [...new Set([...memory.marks, ...known])] } });
}

/** `last` is dropped if what the earlier passes gave may no longer be true. */
async function beginPass(
  context: Context,
  last: Memory | undefined,
  ledgers: string,
  now: number,
): Promise<{ last?: Memory; memory: Memory }> {
  const fresh = { startedAt: now, holders: [], marks: [], survey: { startedAt: now, ledgers, cost: 0 } };
  // A change is kept for a day.
  const change = last && now - last.startedAt < DAY ? await followChanges(context, last.change) : undefined;
  if (!last || change === undefined) return { memory: { ...fresh, change: await latestSettledChange(context) } };
  const { survey } = last;
  const isDue =
    survey.ledgers !== ledgers && now - survey.startedAt >= (survey.cost - FREE_SURVEY_COST) * PAUSE_PER_ITEM;
  return { last, memory: { ...fresh, change, survey: isDue ? fresh.survey : survey } };
}

/** The live ones first, by default all: one that ends meanwhile is then seen twice, instead of never. */
async function* toVisit(
  context: Context,
  last: Memory | undefined,
  resumed: Position | undefined,
  live: string[] | undefined,
  since: number,
): AsyncGenerator<{ entry: Entry; endedAt?: number }> {
  const { id: from, endedAt } = resumed ?? {};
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
    .filter((attempt) => (endOf(attempt) ?? since) >= since)
    .map((attempt) => ({
      id: run.id,
      name: nameOf(run.given),
      user: userOf(run) ?? null,
      attempt: attempt.number,
      group: attempt.group,
      slots: attempt.slots,
      peers: peersOf(attempt),
      gpus: attempt.gpus,
      ...cardsView(attempt),
      status: (attempt.endedAt !== undefined && attempt.verdict?.status) || run.status,
      grantedAt: formatInstant(attempt.grantedAt),
      startedAt: instantView(startOf(attempt)),
      endedAt: instantView(endOf(attempt)),
    }));
}

function peersOf({ jobs }: Attempt): string[] | undefined {
  const peers = new Set(jobs.flatMap(({ remote }) => remote?.peer ?? []));
  return peers.size > 0 ? [...peers] : undefined;
}
