import { isEnded, STATUSES, type Status } from "../../contract/schema/status.ts";
import { tallyKey, tallyOf } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { bestOf, goalOf } from "../../rules/results/goal.ts";
import { isPruned, scoreOf } from "../../rules/results/run-results.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { talliedStatus } from "../../rules/sets/status.ts";

// A set's tally holds each member's status in a few bytes, so that a sweep of 10,000 is summed up from 100 small items.
// Each cell carries the member's version: nothing is counted up or down, and a late write changes nothing.

const PAGE_SIZE = 100;
const STATUS_BASE = 32;

/** What a cell can say. Stored cells count on this order. */
const STANDINGS = [...STATUSES, "pruned", "bypassed"] as const;
type Standing = (typeof STANDINGS)[number];

interface TallyPage {
  page: number;
  /** By position in the page: version × 32 + the index in `STANDINGS`, or 0 before any news. */
  cells: number[];
  /** What each member had reported for the goal, as of that version. */
  scores?: (number | null)[];
}

export interface Tally {
  statuses: Status[];
  pruned: number;
  bypassed: number;
  best?: { position: number; value: number };
}

const tally = new Table<TallyPage>();

function standingOf(member: Entry): Standing {
  const status = talliedStatus(member);
  if (status === "skipped" && member.bypassed) return "bypassed";
  return status === "skipped" && isPruned(member) ? "pruned" : status;
}

function standingIn(cell: number | undefined): Standing | undefined {
  return cell ? STANDINGS[cell % STATUS_BASE] : undefined;
}

function statusIn(cell: number | undefined): Status | undefined {
  const standing = standingIn(cell);
  return standing === "pruned" || standing === "bypassed" ? "skipped" : standing;
}

export function isTalliedAlike(before: Entry, after: Entry): boolean {
  return standingOf(before) === standingOf(after) && scoreOf(before) === scoreOf(after);
}

/** Records members' statuses, and says whether the set might have ended. */
export async function recordStatuses(ports: TablePorts, setId: string, members: Entry[]): Promise<boolean> {
  const positionOf = (member: Entry): number => member.path.at(-1) ?? 0;
  const pageOf = (member: Entry): number => Math.floor(positionOf(member) / PAGE_SIZE);
  const pages = new Set(members.map(pageOf));
  let mightHaveEnded = false;
  for (const page of pages) {
    const key = tallyKey(setId, page);
    const { after } = await tally.update(ports, key, (stored) => {
      const [cells, scores] = [[...(stored?.cells ?? [])], [...(stored?.scores ?? [])]];
      for (const member of members.filter((each) => pageOf(each) === page)) {
        const cell = member.version * STATUS_BASE + STANDINGS.indexOf(standingOf(member));
        const offset = positionOf(member) % PAGE_SIZE;
        while (cells.length <= offset) cells.push(0);
        if (cell <= (cells[offset] ?? 0)) continue;
        cells[offset] = cell;
        if (scoreOf(member) !== undefined || offset < scores.length) scores[offset] = scoreOf(member) ?? null;
      }
      return String(cells) === String(stored?.cells)
        ? undefined
        : { page, cells, ...(scores.length > 0 && { scores }) };
    });
    mightHaveEnded ||= after?.value.cells.every((cell) => isEnded(statusIn(cell) ?? "waiting")) ?? false;
  }
  return mightHaveEnded;
}

/** Every member's status, by position. */
export async function readStatuses(ports: TablePorts, set: RunSet): Promise<Status[]> {
  return (await readTally(ports, set)).statuses;
}

export async function readTally(ports: TablePorts, set: RunSet): Promise<Tally> {
  const statuses = new Array<Status>(set.total).fill(set.initial);
  const scored: { position: number; status: Status; value: number }[] = [];
  let pruned = 0;
  let bypassed = 0;
  const { pk, prefix } = tallyOf(set.id);
  for await (const { value } of tally.each(ports, pk, { prefix })) {
    value.cells.forEach((cell, offset) => {
      const position = value.page * PAGE_SIZE + offset;
      const [status, score] = [statusIn(cell) ?? set.initial, value.scores?.[offset]];
      statuses[position] = status;
      if (standingIn(cell) === "pruned") pruned++;
      if (standingIn(cell) === "bypassed") bypassed++;
      if (typeof score === "number") scored.push({ position, status, value: score });
    });
  }
  return { statuses, pruned, bypassed, best: set.goal === undefined ? undefined : bestOf(scored, goalOf(set.goal)) };
}
