import type { StepEvent } from "../../shared/contract/protocol.ts";
import { isEnded, isSuccess } from "../../shared/contract/schema/status.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import type { Ledger } from "../../shared/rules/scheduling/ledger.ts";
import { isWithin, type Records } from "./records.ts";
import type { Users } from "./users.ts";
import type { World } from "./world.ts";

/** Without faults, no request takes longer, so a run that has been queued for this long is known to every dispatcher. */
const QUEUED_FOR_SURE = 3 * SECOND;

function laneOf({ given, setLimits }: Run): string {
  const workers = Object.values(given.parties ?? {}).reduce((sum, party) => sum + (party.replicas ?? 1), 0);
  const limits = Object.entries(given.limits ?? {}).sort();
  return JSON.stringify([given.group ?? "default", limits, setLimits, workers || (given.slots ?? 1)]);
}

function comesBefore(a: Run, b: Run): boolean {
  const rank = (run: Run) => [-(run.given.priority ?? 0), Number.parseInt(run.id, 10), ...run.path];
  const [first, second] = [rank(a), rank(b)];
  return (first.map((part, index) => part - (second[index] ?? 0)).find((difference) => difference !== 0) ?? 0) < 0;
}

/** The promises that show in the tables, checked at every write. */
export class RecordChecks {
  /** Every submission that there has been. */
  readonly submissions = new Set<string>();
  private readonly causes = new Map<string, string>();
  /** Members that a stalled writer stored again after a clean. They must never start. */
  private readonly strays = new Set<string>();
  private readonly haveSucceeded = new Set<string>();
  private readonly queuedSince = new Map<string, number>();
  private readonly steps = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly records: Records,
    private readonly users: Users,
  ) {}

  entryWritten(before: Entry | undefined, after: Entry | undefined): void {
    if (!after) {
      const isLost = before && !isEnded(before.status) && !this.strays.has(before.id);
      if (isLost) this.world.fail(`nothing lost: ${before.id} was deleted while ${before.status}`);
      return;
    }
    const root = this.records.entries.get(after.id.split(".")[0] ?? "");
    if (!before && (!root || root.removing)) this.strays.add(after.id);
    if (isSuccess(after.status)) this.haveSucceeded.add(after.id);
    if (!before && after.path.length === 0) this.submitted(after);
    if (after.kind !== "run") return;
    const earlier = before as Run | undefined;
    if (!earlier) this.world.count("runs");
    if (after.generation > 0 && !this.users.asked.has("rerun")) this.world.fail(`run ${after.id} was rerun unasked`);
    if (after.status === "cancelled" && !this.mayBeCancelled(after))
      this.world.fail(`run ${after.id} was cancelled unasked`);
    if (earlier?.ticket !== after.ticket) this.queuedSince.set(after.id, this.world.clock.now());
    if (earlier && after.attempts.at(-1)?.number !== earlier.attempts.at(-1)?.number) this.granted(after);
  }

  ledgerWritten(name: string, before: Ledger | undefined, after: Ledger | undefined): void {
    if (!after || after.holders.length <= (before?.holders.length ?? 0)) return;
    const used = after.holders.reduce((sum, { weight }) => sum + weight, 0);
    if (used > (after.size ?? 0)) this.world.fail(`one owner: a grant took ${name} to ${used}, past ${after.size}`);
    if (after.paused) this.world.fail(`${name} granted a slot while it was paused`);
  }

  /** Steps follow from attempts and requests, never from the time spent waiting. */
  stepTaken(event: StepEvent): void {
    const run = event.step === "admit" ? undefined : this.records.entries.get(event.directive.runId ?? "");
    if (!this.world.isFaultFree || run?.kind !== "run") return;
    const steps = (this.steps.get(run.id) ?? 0) + 1;
    this.steps.set(run.id, steps);
    const alarms = [run.given.delay, run.given.maxWait].filter((seconds) => seconds !== undefined).length;
    const most = 2 + 3 * alarms + 8 * (run.archived + run.attempts.length) + 2 * this.users.changes;
    if (steps > most) this.world.fail(`waiting is free: run ${run.id} has taken ${steps} steps`);
  }

  private mayBeCancelled({ id, endedBy, origin }: Run): boolean {
    if (this.users.asked.has("cancel") || this.world.faults["stopped execution"]) return true;
    return (
      endedBy === "fail-fast" ||
      this.strays.has(id) ||
      this.users.schedules.get(origin?.schedule ?? "") === "cancel-other"
    );
  }

  private submitted(entry: Entry): void {
    const { id, origin } = entry;
    if (this.submissions.has(id)) this.world.fail(`resolved once: ${id} was created again after it was cleaned`);
    this.submissions.add(id);
    const cause = origin?.firing ?? (entry.kind === "run" ? entry.given.name : entry.name) ?? "";
    if ((this.causes.get(cause) ?? id) !== id) this.world.fail(`resolved once: ${cause} made a second run, ${id}`);
    this.causes.set(cause, id);

    if (!origin || this.users.schedules.get(origin.schedule) === "allow") return;
    for (const other of this.records.entries.values()) {
      const isRival = other.origin && other.path.length === 0 && other.id !== id && other.generation === 0;
      if (isRival && !isEnded(other.status)) this.world.fail(`overlap: ${id} was made while ${other.id} was live`);
    }
  }

  private granted(run: Run): void {
    if (this.strays.has(run.id)) this.world.fail(`clean: run ${run.id} started after it was cleaned`);
    const cancelled = !this.users.asked.has("rerun") && [...this.users.cancelled].find((id) => isWithin(run.id, id));
    if (cancelled) this.world.fail(`cancel: run ${run.id} started after ${cancelled} was cancelled`);
    const early = run.after.find((parent) => !this.haveSucceeded.has(parent));
    if (early) this.world.fail(`dependencies: run ${run.id} started although ${early} has never succeeded`);
    if (!this.world.isFaultFree) return;
    const known = this.world.clock.now() - QUEUED_FOR_SURE;
    for (const other of this.records.runs()) {
      if (other.status !== "queued" || (this.queuedSince.get(other.id) ?? known) >= known) continue;
      if (laneOf(other) !== laneOf(run)) continue;
      this.world.count("orderings");
      if (comesBefore(other, run)) this.world.fail(`order: run ${run.id} started before run ${other.id}`);
    }
  }
}
