import { isActive, isEnded } from "../../../shared/contract/schema/status.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import { isUndecided, type Run } from "../../../shared/rules/runs/run.ts";
import { isBefore, type Span } from "../asked.ts";
import type { Check, Scene } from "./check.ts";
import { checkNotLate } from "./lateness.ts";

/** Something that makes a run wait for so many seconds from a moment within its span. */
type Pause = Span & { seconds?: number };

/** A delay, an edit of it, or the pause before a retry never ends early, and without faults it ends on time. */
export function delays({ world, records, asked }: Scene): Check {
  /** What each run began its present wait with. */
  const opening = new Map<string, Pause>();
  const readySince = new Map<string, number>();

  /** The pauses that may be the one in force: all but those that an edit has surely replaced. */
  const inForce = ({ id }: Run): Pause[] => {
    const first = opening.get(id);
    if (!first) return [];
    const edits = asked.forRun(id, "delay").filter((edit) => !isBefore(edit, first));
    const sure = edits.filter((edit) => edit.isDone && edit.waiting.has(id));
    return [first, ...edits].filter((pause) => !sure.some((edit) => isBefore(pause, edit)));
  };

  const checkNotEarly = (run: Run, what: string): void => {
    const ends = inForce(run).map(({ sentAt, seconds = 0 }) => sentAt + seconds * SECOND);
    const left = Math.min(...ends) - world.clock.now();
    if (left > 0) world.fail(`delay: run ${run.id} ${what} ${left} ms early`);
  };

  return {
    runWritten(before, run) {
      const now = world.clock.now();
      const begin = (sentAt: number, seconds: number) => opening.set(run.id, { sentAt, answeredAt: now, seconds });
      if (!before) begin(run.createdAt, Number(run.given.env?.DELAY ?? 0));
      else if (isEnded(before.status)) begin(now, 0);
      else if (isActive(before.status) && !isActive(run.status)) {
        const { retries } = before.spent;
        const backoff = run.spent.retries > retries ? (run.given.retryDelay ?? 0) * 2 ** retries : 0;
        begin(run.attempts.at(-1)?.endedAt ?? now, backoff);
      }
      if (run.status === "queued") checkNotEarly(run, "is queued");
      if (run.status !== "waiting" || run.cleared < run.after.length || isUndecided(run)) readySince.delete(run.id);
      else if (!readySince.has(run.id)) readySince.set(run.id, now);
    },
    granted(run) {
      if (inForce(run).every(({ seconds }) => seconds)) world.count("delays traced");
      checkNotEarly(run, "started");
    },
    everySecond() {
      for (const [id, since] of readySince) {
        const run = records.run(id);
        if (!run) continue;
        const ends = inForce(run).map(({ answeredAt = Infinity, seconds = 0 }) => answeredAt + seconds * SECOND);
        checkNotLate(world, run, "the end of the delay or backoff", Math.max(since, ...ends));
      }
    },
  };
}
