import { type Overlap, scheduleBounds } from "../schema/schedule.ts";
import { type Key, Table } from "../store/table.ts";

/** The one item on which a schedule's firings decide who goes. Like its firings, it outlives the schedule. */
export interface Gate {
  /** Firings that were let through, whose runs may be live. These are hints: the firing and its run decide. */
  active: string[];
  waiting: { id: string; overlap: Overlap }[];
  counts: { started: number; skipped: number; failed: number };
  failuresInARow: number;
  /** The latest outcomes counted, so that one reported twice counts once. */
  counted: string[];
  /** Firings between these scheduled times have been deleted, so one that is not stored may yet have fired. */
  forgotten?: { from: number; to: number };
}

export const GATES = "schedule-gates";
export const gates = new Table<Gate>();

export const OPEN_GATE: Gate = {
  active: [],
  waiting: [],
  counts: { started: 0, skipped: 0, failed: 0 },
  failuresInARow: 0,
  counted: [],
};

export function gateKey(schedule: string): Key {
  return { pk: GATES, sk: schedule };
}

const MOST_ACTIVE = 100;
const MOST_COUNTED = 64;

export type Verdict = { turn: "go" | "wait"; gate: Gate } | { turn: "skip"; reason: string };

/** Applies an overlap policy to one firing, at a gate that lists only what is still live. */
export function judge(gate: Gate, id: string, overlap: Overlap): Verdict {
  if (gate.active.includes(id)) return { turn: "go", gate };
  const place = gate.waiting.findIndex((waiter) => waiter.id === id);
  const own = gate.waiting[place];
  const successor = own && gate.waiting.slice(place + 1).find((waiter) => waiter.overlap === "cancel-other");
  if (successor) return { turn: "skip", reason: `the later firing ${successor.id} took its place` };

  const ahead = gate.active[0] ?? (place === 0 ? undefined : gate.waiting[0]?.id);
  if (!ahead || (!own && overlap === "allow")) {
    const active = [...gate.active, id].slice(-MOST_ACTIVE);
    return { turn: "go", gate: { ...gate, active, waiting: gate.waiting.filter((waiter) => waiter !== own) } };
  }
  if (own) return { turn: "wait", gate };
  if (overlap === "skip") return { turn: "skip", reason: `overlap is skip, and ${ahead} has not ended` };
  if (overlap === "buffer-one" && gate.waiting.length > (gate.active.length > 0 ? 0 : 1)) {
    return { turn: "skip", reason: `overlap is buffer-one, and ${gate.waiting.at(-1)?.id} is already waiting` };
  }
  if (gate.waiting.length >= scheduleBounds.buffered) {
    return { turn: "skip", reason: `the buffer is full: ${scheduleBounds.buffered} firings are waiting` };
  }
  return { turn: "wait", gate: { ...gate, waiting: [...gate.waiting, { id, overlap }] } };
}

export function without(gate: Gate, ids: string[]): Gate {
  return {
    ...gate,
    active: gate.active.filter((id) => !ids.includes(id)),
    waiting: gate.waiting.filter(({ id }) => !ids.includes(id)),
  };
}

export function withCounted(gate: Gate, outcome: string): Gate {
  return { ...gate, counted: [...gate.counted, outcome].slice(-MOST_COUNTED) };
}

/** The waiting firing that can now move: to start, or to give way to a later one. */
export function nextInLine(gate: Gate): string | undefined {
  const replaced = gate.waiting.slice(1).some(({ overlap }) => overlap === "cancel-other");
  return gate.active.length === 0 || replaced ? gate.waiting[0]?.id : undefined;
}
