import { type Overlap, scheduleBounds } from "../../contract/schema/schedule.ts";

/** The one item on which a schedule's firings decide who goes. Like its firings, it outlives the schedule. */
export interface OverlapState {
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

export const NO_OVERLAP: OverlapState = {
  active: [],
  waiting: [],
  counts: { started: 0, skipped: 0, failed: 0 },
  failuresInARow: 0,
  counted: [],
};

const MOST_ACTIVE = 100;
const MOST_COUNTED = 64;

export type Verdict =
  | { turn: "go" | "wait"; state: OverlapState }
  /** `other` is the firing in its way, and `reason` takes that one's name. */
  | { turn: "skip"; other?: string; reason(name: string): string };

/** Applies an overlap policy to one firing, given an overlap state that lists only what is still live. */
export function judge(state: OverlapState, id: string, overlap: Overlap): Verdict {
  if (state.active.includes(id)) return { turn: "go", state };
  const place = state.waiting.findIndex((waiter) => waiter.id === id);
  const own = state.waiting[place];
  const successor = own && state.waiting.slice(place + 1).find((waiter) => waiter.overlap === "cancel-other");
  if (successor)
    return { turn: "skip", other: successor.id, reason: (name) => `${name} came later and took its place` };

  const ahead = state.active[0] ?? (place === 0 ? undefined : state.waiting[0]?.id);
  if (!ahead || (!own && overlap === "allow")) {
    const active = [...state.active, id].slice(-MOST_ACTIVE);
    return { turn: "go", state: { ...state, active, waiting: state.waiting.filter((waiter) => waiter !== own) } };
  }
  if (own) return { turn: "wait", state };
  if (overlap === "skip")
    return { turn: "skip", other: ahead, reason: (name) => `overlap is skip, and ${name} has not ended` };
  if (overlap === "buffer-one" && state.waiting.length > (state.active.length > 0 ? 0 : 1)) {
    return {
      turn: "skip",
      other: state.waiting.at(-1)?.id,
      reason: (name) => `overlap is buffer-one, and ${name} is already waiting`,
    };
  }
  if (state.waiting.length >= scheduleBounds.buffered) {
    return { turn: "skip", reason: () => `the buffer is full: ${scheduleBounds.buffered} firings are waiting` };
  }
  return { turn: "wait", state: { ...state, waiting: [...state.waiting, { id, overlap }] } };
}

export function without(state: OverlapState, ids: string[]): OverlapState {
  return {
    ...state,
    active: state.active.filter((id) => !ids.includes(id)),
    waiting: state.waiting.filter(({ id }) => !ids.includes(id)),
  };
}

export function withCounted(state: OverlapState, outcome: string): OverlapState {
  return { ...state, counted: [...state.counted, outcome].slice(-MOST_COUNTED) };
}

/** The waiting firing that can now move: to start, or to give way to a later one. */
export function nextInLine(state: OverlapState): string | undefined {
  const replaced = state.waiting.slice(1).some(({ overlap }) => overlap === "cancel-other");
  return state.active.length === 0 || replaced ? state.waiting[0]?.id : undefined;
}
