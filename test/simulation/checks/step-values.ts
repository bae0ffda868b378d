import { isEnded } from "../../../shared/contract/schema/status.ts";
import { MINUTE, SECOND } from "../../../shared/contract/units.ts";
import type { Value } from "../../../shared/rules/results/value.ts";
import type { Entry } from "../../../shared/rules/runs/entry.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { costOf } from "../standings.ts";
import { sourceIdOf } from "../step-names.ts";
import type { Scene } from "./check.ts";

/** The stated waits after a step's end: for its last reports, and for a value that is missing. */
export const SETTLING = 10 * SECOND;
export const PATIENCE = MINUTE;

/** undefined is a missing value. */
type Possible = (Value | undefined)[];

/** What a name such as `steps.a.best.results.model` may have stood for since its step last ended. */
export class StepValues {
  /** Each ended run's results, write by write. `results` holds them to the logs. */
  private readonly histories = new Map<string, { at: number; run: Run }[]>();

  constructor(private readonly scene: Scene) {}

  runWritten(before: Run | undefined, run: Run): void {
    const isSameEnd = before && isEnded(before.status) && before.generation === run.generation;
    const earlier = (isSameEnd && this.histories.get(run.id)) || [];
    this.histories.set(run.id, isEnded(run.status) ? [...earlier, { at: this.scene.world.clock.now(), run }] : []);
  }

  sourceOf(reader: Run, name: string): Entry | undefined {
    return this.scene.records.entries.get(sourceIdOf(reader, name));
  }

  /** For a reader who waited this long after the end. Nothing, while the step is live. */
  possible(reader: Run, name: string, wait = SETTLING): Possible {
    const source = this.sourceOf(reader, name);
    if (source?.endedAt === undefined) return [];
    const key = name.slice(name.lastIndexOf(".") + 1);
    if (key === "status") return [source.status];
    const from = source.endedAt + wait;
    if (source.kind === "run") return this.resultsOf(source, key, from);

    // With faults, a sweep may hear of a late report later than its run does.
    const rankedFrom = this.scene.world.isFaultFree ? from : 0;
    const trials = this.scene.records
      .runsOf(source.id)
      .filter(({ status }) => status === "succeeded")
      .map((run) => ({ run, costs: this.resultsOf(run, "acc", rankedFrom).map((value) => costOf(run, value)) }));
    const bar = Math.min(...trials.map(({ costs }) => Math.max(...costs)));
    const leaders = trials.filter(({ costs }) => costs.some((cost) => Number.isFinite(cost) && cost <= bar));
    return [
      ...leaders.flatMap(({ run }) => this.resultsOf(run, key, from)),
      ...(Number.isFinite(bar) ? [] : [undefined]),
    ];
  }

  private resultsOf({ id }: Run, key: string, from: number): Possible {
    const history = this.histories.get(id) ?? [];
    return history
      .filter((_, place) => (history[place + 1]?.at ?? Infinity) >= from)
      .map(({ run }) => run.reported?.values[key]?.value ?? undefined);
  }
}
