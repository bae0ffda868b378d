import { localSettings } from "../../local/settings.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import type { Settings } from "../../shared/contract/settings.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/contract/units.ts";
import { SimulatedBatch, type SimulatedJob } from "./batch.ts";
import { SimulatedExecutions } from "./executions.ts";
import { disagreements, leftovers, strayJobs } from "./final-checks.ts";
import { JobChecks } from "./job-checks.ts";
import { Lambdas } from "./lambdas.ts";
import { RecordChecks } from "./record-checks.ts";
import { Records } from "./records.ts";
import { MemoryTables } from "./tables.ts";
import { Users } from "./users.ts";
import { BEAT, World } from "./world.ts";

const machine = { cpus: 8, memory: 65_536, disk: 1_000_000, gpus: [] };
const settings: Settings = {
  ...localSettings({ home: "/simulation", machine, resolverNames: ["choose"] }),
  outputRoot: "s3://files/output",
  hostProcesses: false,
  submitWindowSeconds: undefined,
  shortestIntervalSeconds: 60,
};

/** Far longer than the longest queue of the slowest jobs takes. */
const SETTLES_WITHIN = 4 * HOUR;
const MOST_CALLS = 300_000;

export type Result = Pick<World, "seed" | "violation" | "counts" | "faults">;

/** One seed: a few minutes of requests and faults, then calm until everything has settled. */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Result> {
  const world = new World(seed, print);
  const simulation = new Simulation(world);
  let isOver = false;
  world.clock.after(0, () => {
    simulation.run().then(
      () => (isOver = true),
      (error) => world.fail(`the simulation broke: ${error.stack}`),
    );
  });
  // Nearly all errors here are injected ones and failed conditions, whose stacks would only cost time.
  const { stackTraceLimit } = Error;
  if (!print) Error.stackTraceLimit = 0;
  await world.clock.runUntil(() => {
    if ((world.counts.calls ?? 0) > MOST_CALLS) world.fail("the scheduler never stops making calls");
    return isOver || world.violation !== undefined;
  }, world.chance.next);
  Error.stackTraceLimit = stackTraceLimit;
  return { seed, violation: world.violation, counts: world.counts, faults: world.faults };
}

class Simulation {
  private readonly records = new Records();
  private readonly lambdas: Lambdas;
  private readonly batch: SimulatedBatch;
  private readonly executions: SimulatedExecutions;
  private readonly users: Users;
  private readonly jobChecks: JobChecks;
  private readonly recordChecks: RecordChecks;

  constructor(private readonly world: World) {
    const { records } = this;
    const lambdas = new Lambdas(world, settings);
    this.lambdas = lambdas;
    this.jobChecks = new JobChecks(world, records);
    this.batch = new SimulatedBatch(world, lambdas, (job) => this.jobChecks.jobSubmitted(job, this.batch.live));
    this.executions = new SimulatedExecutions(world, lambdas, settings.stateMachineArn, (step) =>
      this.recordChecks.stepTaken(step),
    );
    this.users = new Users(world, lambdas, this.executions, records);
    this.recordChecks = new RecordChecks(world, records, this.users);
    records.watcher = {
      entryWritten: (before, after) => this.recordChecks.entryWritten(before, after),
      ledgerWritten: (name, before, after) => {
        this.recordChecks.ledgerWritten(name, before, after);
        for (const job of this.batch.live) if (!job.wasHidden) this.jobChecks.checkHeld(job);
      },
    };
    const dynamo = new MemoryTables(
      (pk, sk, item) => {
        world.trace(() => `  = ${pk}/${sk} ${item ? (item.data?.S ?? item.drawn?.N) : "deleted"}`);
        records.write(pk, sk, item);
      },
      () => world.strikes("partial batch"),
    );
    const accept = () => ({});
    const scheduler = { createSchedule: accept, updateSchedule: accept, deleteSchedule: accept };
    const lambda = { invoke: (request: any) => this.invoke(request) };
    lambdas.backends = {
      dynamo,
      batch: this.batch,
      sfn: this.executions,
      lambda,
      scheduler,
      sns: { publish: accept },
    } as any;
  }

  async run(): Promise<void> {
    const { world, users } = this;
    const { chance, clock } = world;
    await users.setUp();
    // A reconciler that comes more often than on AWS meets more work half done.
    const beatsPerTick = chance.pick([3, 15, 15]);
    const busyness = chance.pick([0.2, 0.4, 0.6]);
    for (let beat = chance.between(8, 30); beat > -10; beat--) {
      await clock.sleep(world.onBeat(BEAT / 2));
      if (beat % beatsPerTick === 0 && !world.lacksReconciler) this.lambdas.deliver("reconciler", {});
      clock.after(chance.spread(1, 500), () => this.executions.disturb());
      while (beat > 0 && chance.happens(busyness)) this.lambdas.later(chance.spread(1, 300), () => users.act());
    }
    world.endFaults();
    await this.settle();

    for (const violation of disagreements(this.records, this.batch)) world.fail(violation);
    const started = [...this.records.firings.values()].flatMap(({ progress }) =>
      progress.stage === "started" ? [progress.runId] : [],
    );
    for (const id of [...users.accepted, ...started]) {
      if (!this.recordChecks.submissions.has(id)) world.fail(`nothing lost: run ${id} was accepted and never stored`);
    }
  }

  private async settle(): Promise<void> {
    const { world, records, batch, lambdas } = this;
    const deadline = world.clock.now() + SETTLES_WITHIN;
    const strayMinutes = new Map<SimulatedJob, number>();
    for (let minute = 0; ; minute++) {
      // Twice, since a stalled request may undo the first.
      if (minute === 0 || minute === 2) await this.users.openUp();
      this.users.releaseHeld();
      if (this.needsTick()) lambdas.deliver("reconciler", {});
      await world.clock.sleep(world.onBeat(MINUTE - SECOND));

      for (const job of strayJobs(records, batch)) {
        strayMinutes.set(job, (strayMinutes.get(job) ?? 0) + 1);
        if (strayMinutes.get(job) === 4) world.fail(`one job per attempt: nobody terminates the unwanted ${job.id}`);
      }
      const left = leftovers(records, batch, this.executions.running());
      if (left.length === 0 && lambdas.pending === 0) return;
      // What a crash left half stored is kept for a quarter of an hour, in which the passes have nothing to show.
      if (lambdas.pending === 0 && left.every((each) => /^item (live#|runs)/.test(each)))
        await world.clock.sleep(5 * MINUTE);
      if (world.clock.now() > deadline) return world.fail(`never settles: ${left.slice(0, 6).join("; ")}`);
    }
  }

  private needsTick(): boolean {
    const live = [...this.records.entries.values()].filter(({ status }) => !isEnded(status));
    // The delay of a sweep's later members is the one thing that is left to the reconciler by design.
    return (
      !this.world.lacksReconciler || live.length === 0 || live.some((set) => set.kind === "sweep" && set.total > 50)
    );
  }

  /** Lambda's Invoke: Slotwise's own functions, and a user's resolver that may be slow, fail or have nothing to run. */
  private invoke({ FunctionName, Payload }: { FunctionName: string; Payload: string }): unknown {
    const { chance, clock } = this.world;
    if (FunctionName !== settings.resolvers.choose) {
      this.lambdas.deliver(FunctionName === settings.resolverArn ? "resolver" : "reconciler", JSON.parse(Payload));
      return { StatusCode: 202 };
    }
    this.jobChecks.resolverCalled(JSON.parse(Payload));
    const reply = chance.happens(0.1)
      ? { FunctionError: "Unhandled", Payload: Buffer.from('{"errorMessage":"no data"}') }
      : { Payload: Buffer.from(chance.happens(0.1) ? "null" : '"work"') };
    return clock.sleep(chance.spread(10, chance.happens(0.1) ? 50 * SECOND : 2 * SECOND)).then(() => reply);
  }
}
