import { isEnded, STATUSES, type Status } from "../../contract/schema/status.ts";
import { tallyKey, tallyOf } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import type { RunSet } from "../../rules/sets/set.ts";
import { talliedStatus } from "../../rules/sets/status.ts";

// A set's tally holds each member's status in a few bytes, so that a sweep of 10,000 is summed up from 100 small items.
// Each cell carries the member's version: nothing is counted up or down, and a late write changes nothing.

const PAGE_SIZE = 100;
const STATUS_BASE = 32;

/** By position in the page: version × 32 + the index of the status in `STATUSES`, or 0 before any news. */
type TallyPage = { page: number; cells: number[] };

const tally = new Table<TallyPage>();

function statusIn(cell: number | undefined): Status | undefined {
  return cell ? STATUSES[cell % STATUS_BASE] : undefined;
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
      const cells = [...(stored?.cells ?? [])];
      for (const member of members.filter((each) => pageOf(each) === page)) {
        const cell = member.version * STATUS_BASE + STATUSES.indexOf(talliedStatus(member));
        const offset = positionOf(member) % PAGE_SIZE;
        while (cells.length <= offset) cells.push(0);
        cells[offset] = Math.max(cells[offset] ?? 0, cell);
      }
      return String(cells) === String(stored?.cells) ? undefined : { page, cells };
    });
    mightHaveEnded ||= after?.value.cells.every((cell) => isEnded(statusIn(cell) ?? "waiting")) ?? false;
  }
  return mightHaveEnded;
}

/** Every member's status, by position. */
export async function readStatuses(ports: TablePorts, set: RunSet): Promise<Status[]> {
  const statuses = new Array<Status>(set.total).fill(set.initial);
  const { pk, prefix } = tallyOf(set.id);
  for await (const { value } of tally.each(ports, pk, { prefix })) {
    value.cells.forEach((cell, offset) => {
      statuses[value.page * PAGE_SIZE + offset] = statusIn(cell) ?? set.initial;
    });
  }
  return statuses;
}
