import type { FilterLogEventsRequest } from "@aws-sdk/client-cloudwatch-logs";
import type { InvokeCommandInput } from "@aws-sdk/client-lambda";
import type { PublishInput } from "@aws-sdk/client-sns";
import { localSettings } from "../../local/settings.ts";
import type { Settings } from "../../shared/contract/settings.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import type { Ledger } from "../../shared/rules/scheduling/ledger.ts";
import { Api, type Exchange } from "./api.ts";
import { Asked } from "./asked.ts";
import { SimulatedBatch } from "./batch.ts";
import { Beginnings } from "./beginnings.ts";
import type { Check, Scene } from "./checks/check.ts";
import { SimulatedExecutions } from "./executions.ts";
import { Lambdas } from "./lambdas.ts";
import { SimulatedLogs } from "./logs.ts";
import { Records } from "./records.ts";
import { SimulatedScheduler } from "./scheduler.ts";
import { type Grant, Spending } from "./spending.ts";
import { MemoryTables } from "./tables.ts";
import { arnOf, CPU_USD_PER_HOUR, OPERATOR } from "./team.ts";
import { FOUR_CARDS, type World } from "./world.ts";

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

/** The scheduler with all the models that it runs on, and the checks that watch it. */
export class Deployment {
  readonly records: Records;
  readonly asked: Asked;
  readonly spending: Spending;
  readonly lambdas: Lambdas;
  readonly executions: SimulatedExecutions;
  readonly scheduler: SimulatedScheduler;
  readonly api: Api;
  readonly scene: Scene;
  /** Called at a write that takes holders from a group. */
  onReleased?: (grants: Grant[]) => void;
  private checks: Check[] = [];
  private readonly published = new WeakSet<PublishInput>();

  constructor(
    readonly world: World,
    caller: string | undefined,
  ) {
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
    const logs = new SimulatedLogs(world, lambdas, (lines) => this.tell((check) => check.linesHeard?.(lines)));
    lambdas.onFailure = (name, input) =>
      name === "filterLogEvents" && logs.searchFailed(input as FilterLogEventsRequest);
    const batch = new SimulatedBatch(world, lambdas, logs, (job) => {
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
    lambdas.backends = { dynamo, batch, sfn: executions, lambda, scheduler, logs, sns };
    const api = new Api(world, lambdas, (exchange) => this.answered(exchange), caller);
    this.records = records;
    this.asked = asked;
    this.spending = spending;
    this.lambdas = lambdas;
    this.executions = executions;
    this.scheduler = scheduler;
    this.api = api;
    const writerBeganAt = () => lambdas.callerBeganAt;
    const beginnings = new Beginnings(records, asked);
    this.scene = {
      world,
      settings,
      records,
      asked,
      beginnings,
      spending,
      batch,
      logs,
      executions,
      scheduler,
      writerBeganAt,
    };
  }

  watch(families: ((scene: Scene) => Check)[]): void {
    this.checks = families.map((family) => family(this.scene));
  }

  leftovers(): string[] {
    return this.checks.flatMap((check) => check.leftovers?.() ?? []);
  }

  /** A check that throws would look like a failed call to the handler whose write it was looking at. */
  tell(look: (check: Check) => void): void {
    try {
      for (const check of this.checks) look(check);
    } catch (error) {
      this.world.fail(`a check broke: ${(error as Error).stack}`);
    }
  }

  private entryWritten(before: Entry | undefined, after: Entry | undefined): void {
    if (after) this.asked.widen(after);
    const earlier = before?.kind === "run" ? before : undefined;
    if (after?.kind === "run") {
      this.spending.runWritten(after);
      this.scene.beginnings.runWritten(earlier, after);
    }
    this.tell((check) => check.entryWritten?.(before, after));
    if (after?.kind !== "run") return;
    if (earlier && after.attempts.at(-1)?.number !== earlier.attempts.at(-1)?.number)
      this.tell((check) => check.granted?.(after));
    this.tell((check) => check.runWritten?.(earlier, after));
    this.asked.narrow(after);
  }

  private ledgerWritten(name: string, before: Ledger | undefined, after: Ledger | undefined): void {
    const { granted, released } = this.spending.ledgerWritten(name, before, after, this.lambdas.callerBeganAt);
    this.tell((check) => check.ledgerWritten?.(name, before, after));
    for (const grant of granted) this.tell((check) => check.slotsGranted?.(grant));
    this.onReleased?.(released);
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

  tick(): void {
    this.lambdas.deliver("reconciler", {}, (beganAt) => {
      this.spending.accruals.push({ beganAt, endedAt: this.world.clock.now() });
      this.tell((check) => check.passEnded?.(beganAt));
    });
  }

  watchTheClock(): void {
    this.tell((check) => check.everySecond?.());
    // Setting the alarms for what is more than a minute off is the one thing that is left to the reconciler by design.
    if (this.world.lacksReconciler && this.world.clock.now() % MINUTE === 0)
      this.lambdas.deliver("reconciler", { work: { kind: "due", id: "now" } });
    this.world.clock.after(SECOND, () => this.watchTheClock());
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
