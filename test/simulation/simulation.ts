import type { InvokeCommandInput } from "@aws-sdk/client-lambda";
import type { PublishInput } from "@aws-sdk/client-sns";
import { localSettings } from "../../local/settings.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import type { Settings } from "../../shared/contract/settings.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/contract/units.ts";
import { UNBILLED } from "../../shared/ports/keys.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import type { Ledger } from "../../shared/rules/scheduling/ledger.ts";
import { Api, type Exchange } from "./api.ts";
import { Asked } from "./asked.ts";
import { SimulatedBatch } from "./batch.ts";
import { FAMILIES } from "./checks/all.ts";
import type { Check } from "./checks/check.ts";
import { SimulatedExecutions } from "./executions.ts";
import { runOf } from "./job.ts";
import { Lambdas } from "./lambdas.ts";
import { Records } from "./records.ts";
import { SimulatedScheduler } from "./scheduler.ts";
import { type Meter, Spending } from "./spending.ts";
import { MemoryTables } from "./tables.ts";
import { arnOf, CPU_USD_PER_HOUR, OPERATOR } from "./team.ts";
import { Users } from "./users.ts";
import { BEAT, FOUR_CARDS, World } from "./world.ts";

const machine = {
  cpus: 8,
  memory: 65_536,
  disk: 1_000_000,
  gpus: FOUR_CARDS.map((memory, index) => ({ index, memory })),
};
const local = localSettings({ home: "/simulation", machine, resolverNames: ["choose"] });
const settings: Settings = {
  ...local,
  classes: local.classes.map((each) => ({
    ...each,
    hourlyPrice: each.gpuMemory ? 0 : CPU_USD_PER_HOUR / machine.cpus,
  })),
  admins: [arnOf(OPERATOR)],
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
export async function simulate(seed: number, print?: (line: string) => void, variant?: number): Promise<Result> {
  const world = new World(seed, print, variant);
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
  }, world.noise.next);
  Error.stackTraceLimit = stackTraceLimit;
  return { seed, violation: world.violation, counts: world.counts, faults: world.faults };
}

class Simulation {
  private readonly records: Records;
  private readonly asked: Asked;
  private readonly spending: Spending;
  private readonly lambdas: Lambdas;
  private readonly executions: SimulatedExecutions;
  private readonly scheduler: SimulatedScheduler;
  private readonly users: Users;
  private readonly checks: Check[];
  private readonly published = new WeakSet<PublishInput>();

  constructor(private readonly world: World) {
    const records = new Records(world.clock, {
      entryWritten: (before, after) => this.entryWritten(before, after),
      ledgerWritten: (...write) => this.ledgerWritten(...write),
      firingWritten: (...write) => this.tell((check) => check.firingWritten?.(...write)),
      taskWritten: (...write) => this.tell((check) => check.taskWritten?.(...write)),
    });
    const asked = new Asked(world, records);
    const spending = new Spending(world, records);
    const outputs = world.hasOutputFolders ? settings.outputs : undefined;
    const lambdas = new Lambdas(world, { ...settings, outputs, retentionSeconds: world.retention / SECOND });
    const batch = new SimulatedBatch(world, lambdas, (job) => {
      spending.jobSubmitted(job);
      this.tell((check) => check.jobSubmitted?.(job));
    });
    const executions = new SimulatedExecutions(
      world,
      lambdas,
      settings.stateMachineArn,
      (step) => this.tell((check) => check.stepTaken?.(step)),
      (name) => asked.stoppedExecutions.add(name),
    );
    const scheduler = new SimulatedScheduler(lambdas);
    const dynamo = new MemoryTables(
      (pk, sk, item) => {
        world.trace(() => `  = ${pk}/${sk} ${item ? (item.data?.S ?? item.drawn?.N) : "deleted"}`);
        records.write(pk, sk, item);
      },
      () => world.strikes("partial batch"),
    );
    const lambda = { invoke: (request: InvokeCommandInput) => this.invoke(request) };
    const sns = { publish: (request: PublishInput) => this.publish(request) };
    lambdas.backends = { dynamo, batch, sfn: executions, lambda, scheduler, logs: batch, sns };
    const api = new Api(world, lambdas, (exchange) => this.answered(exchange), world.team && OPERATOR);
    this.records = records;
    this.asked = asked;
    this.spending = spending;
    this.lambdas = lambdas;
    this.executions = executions;
    this.scheduler = scheduler;
    this.users = new Users(world, api, lambdas, executions, records, asked);
    const writerBeganAt = () => lambdas.callerBeganAt;
    const scene = { world, settings, records, asked, spending, batch, executions, scheduler, writerBeganAt };
    this.checks = FAMILIES.map((family) => family(scene));
  }

  async run(): Promise<void> {
    const { world, users } = this;
    const { chance, clock } = world;
    if (world.isFaultFree) this.watchTheClock();
    await users.setUp();
    // A reconciler that comes more often than on AWS meets more work half done.
    const beatsPerTick = chance.pick([3, 15, 15]);
    const busyness = chance.pick([0.2, 0.4, 0.6]);
    for (let beat = chance.between(8, 30); beat > -10; beat--) {
      await clock.sleep(world.onBeat(BEAT / 2));
      if (clock.now() % MINUTE < BEAT) this.scheduler.ring(clock.now());
      if (beat % beatsPerTick === 0 && !world.lacksReconciler) this.tick();
      clock.after(chance.spread(1, 500), () => this.executions.disturb());
      while (beat > 0 && chance.happens(busyness)) this.lambdas.later(chance.spread(1, 300), () => users.act());
    }
    world.endFaults();
    await this.settle();
    await users.readUsage();
    this.tell((check) => check.settled?.());
  }

  /** A check that throws would look like a failed call to the handler whose write it was looking at. */
  private tell(look: (check: Check) => void): void {
    try {
      for (const check of this.checks) look(check);
    } catch (error) {
      this.world.fail(`a check broke: ${(error as Error).stack}`);
    }
  }

  private entryWritten(before: Entry | undefined, after: Entry | undefined): void {
    if (after) this.asked.widen(after);
    if (after?.kind === "run") this.spending.runWritten(after);
    this.tell((check) => check.entryWritten?.(before, after));
    if (after?.kind !== "run") return;
    const earlier = before?.kind === "run" ? before : undefined;
    if (earlier && after.attempts.at(-1)?.number !== earlier.attempts.at(-1)?.number)
      this.tell((check) => check.granted?.(after));
    this.tell((check) => check.runWritten?.(earlier, after));
    this.asked.narrow(after);
  }

  private ledgerWritten(name: string, before: Ledger | undefined, after: Ledger | undefined): void {
    const { granted, released } = this.spending.ledgerWritten(name, before, after, this.lambdas.callerBeganAt);
    this.tell((check) => check.ledgerWritten?.(name, before, after));
    for (const grant of granted) this.tell((check) => check.slotsGranted?.(grant));
    // The worst moment for a report: an attempt is no longer among the holders, and may not be among the charges yet.
    const isUncharged = ({ job, startSeenAt }: Meter): boolean =>
      startSeenAt !== undefined &&
      !this.records.unfinished.has(`${UNBILLED}/${runOf(job)}#${job.env.SLOTWISE_ATTEMPT}`);
    if (released.some(({ meters }) => meters.some(isUncharged))) void this.users.readUsage();
  }

  private answered(exchange: Exchange): void {
    const { method, path, body, sentAt, status } = exchange;
    if (method === "PUT" && path.startsWith("/budgets/") && status === 200)
      this.spending.accruals.push({
        beganAt: sentAt,
        endedAt: this.world.clock.now(),
        sets: body.usd ?? body.gpuHours,
      });
    this.tell((check) => check.answered?.(exchange));
  }

  /** The checks hear of each call once. That the SDK may send it again is a stated exception. */
  private publish(request: PublishInput): object {
    if (this.published.has(request)) return {};
    this.published.add(request);
    this.tell((check) => check.notified?.(JSON.parse(JSON.parse(request.Message ?? "").default)));
    return {};
  }

  private tick(): void {
    this.lambdas.deliver("reconciler", {}, (beganAt) => {
      this.spending.accruals.push({ beganAt, endedAt: this.world.clock.now() });
      this.tell((check) => check.passEnded?.(beganAt));
    });
  }

  private watchTheClock(): void {
    this.tell((check) => check.everySecond?.());
    // Setting the alarms for what is more than a minute off is the one thing that is left to the reconciler by design.
    if (this.world.lacksReconciler && this.world.clock.now() % MINUTE === 0)
      this.lambdas.deliver("reconciler", { work: { kind: "due", id: "now" } });
    this.world.clock.after(SECOND, () => this.watchTheClock());
  }

  private async settle(): Promise<void> {
    const { world, lambdas } = this;
    const deadline = world.clock.now() + SETTLES_WITHIN;
    // Budgets stay for a while, so that passes find them spent and periods turn.
    const liftsAt = world.team ? world.chance.between(2, 4) : 0;
    for (let minute = 0; ; minute++) {
      // Twice, since a stalled request may undo the first.
      if (minute === 0 || minute === 2) await this.users.openUp();
      if (minute === liftsAt) await this.users.lift();
      this.users.releaseHeld();
      if (this.needsTick()) this.tick();
      await world.clock.sleep(world.onBeat(MINUTE - SECOND));

      this.tell((check) => check.everyCalmMinute?.());
      const left = this.checks.flatMap((check) => check.leftovers?.() ?? []);
      if (left.length === 0 && lambdas.pending === 0) return;
      // What a crash left half stored is kept for a quarter of an hour, in which the passes have nothing to show.
      if (lambdas.pending === 0 && left.every((each) => /^item (live#|runs|unfinished)|outlived/.test(each)))
        await world.clock.sleep(5 * MINUTE);
      if (world.clock.now() > deadline) return world.fail(`never settles: ${left.slice(0, 6).join("; ")}`);
    }
  }

  private needsTick(): boolean {
    const live = [...this.records.entries.values()].filter(({ status }) => !isEnded(status));
    return !this.world.lacksReconciler || live.length === 0;
  }

  /** Lambda's Invoke: Slotwise's own functions, and a user's resolver that may be slow, fail or have nothing to run. */
  private invoke({ FunctionName, Payload }: InvokeCommandInput): unknown {
    const input = JSON.parse(String(Payload));
    const { noise, clock } = this.world;
    if (FunctionName === settings.outputs?.function) {
      this.tell((check) => check.folderPrepared?.(input));
      return { Payload: Buffer.from('{"answer":null}') };
    }
    if (FunctionName !== settings.resolvers.choose) {
      this.lambdas.deliver(FunctionName === settings.resolverArn ? "resolver" : "reconciler", input);
      return { StatusCode: 202 };
    }
    this.tell((check) => check.resolverCalled?.(input));
    const reply = noise.happens(0.1)
      ? { FunctionError: "Unhandled", Payload: Buffer.from('{"errorMessage":"no data"}') }
      : { Payload: Buffer.from(noise.happens(0.1) ? "null" : '"work"') };
    return clock.sleep(noise.spread(10, noise.happens(0.1) ? 50 * SECOND : 2 * SECOND)).then(() => reply);
  }
}
