import type { Context as LambdaContext } from "aws-lambda";
import definition from "#state-machine" with { type: "json" };
import { createHandler as api } from "../../functions/api/handler.ts";
import { createHandler as jobEvents } from "../../functions/job-events/handler.ts";
import { createHandler as reconciler } from "../../functions/reconciler/handler.ts";
import { createHandler as reports } from "../../functions/reports/handler.ts";
import { createHandler as runStep } from "../../functions/run-step/handler.ts";
import type { Definition } from "../../local/executions/definition.ts";
import { createStepFunctions } from "../../local/executions/step-functions.ts";
import { gatewayEvent } from "../../local/gateway.ts";
import { localSettings } from "../../local/settings.ts";
import type { Settings } from "../../shared/contract/settings.ts";
import { SECOND } from "../../shared/contract/units.ts";
import type { DynamoService, Services } from "../../shared/ports/services.ts";
import { Chance } from "../../test/simulation/chance.ts";
import { VirtualClock } from "../../test/simulation/clock.ts";
import { arnOf } from "../../test/simulation/team.ts";
import { type Counts, counting, emptyCounts } from "../counting.ts";
import { PatientBatch } from "./batch.ts";
import { ReportLogs } from "./logs.ts";
import { LargeTables } from "./tables.ts";

/** Assumed, in milliseconds. Without them, work that is bounded by time would never be cut short. */
const TABLE_LATENCY = 5;
const EVENT_LATENCY = 20;

const ADMIN = "admin";

const gpus = Array.from({ length: 8 }, (_, index) => ({ index, memory: 81_920 }));
const settings: Settings = {
  ...localSettings({ home: "/bench", machine: { cpus: 8, memory: 262_144, disk: 1_000_000, gpus } }),
  admins: [arnOf(ADMIN)],
  outputRoot: "s3://files/output",
  hostProcesses: false,
  submitWindowSeconds: undefined,
};

/** The deployed handlers and state machine on a virtual clock, with the tables in memory. Time passes only in `run`. */
export class VirtualDeployment {
  readonly clock = new VirtualClock();
  readonly batch = new PatientBatch(this.clock, (event) => this.deliver(() => this.handlers.jobEvents(event)));
  readonly logs = new ReportLogs(this.clock, (delivery) => this.deliver(() => this.handlers.reports(delivery)));
  private readonly chance = new Chance(1);
  private readonly handlers;
  private counts: Counts | undefined;
  /** Invocations and events that are under way. */
  private pending = 0;
  private failure: unknown;
  private turn: Promise<unknown> = Promise.resolve();

  constructor() {
    const services = this.services();
    const lambda =
      <Event, Result>(handler: (event: Event, context: LambdaContext) => Promise<Result>) =>
      (event: unknown): Promise<Result> => {
        this.pending++;
        // Without the time left, middy sets no timer of its own.
        return handler(event as Event, {} as LambdaContext).finally(() => this.pending--);
      };
    this.handlers = {
      api: lambda(api(services)),
      jobEvents: lambda(jobEvents(services)),
      reconciler: lambda(reconciler(services)),
      reports: lambda(reports(services)),
      runStep: lambda(runStep(services)),
    };
  }

  /** Lets time pass until the work, and all that it sets off, is done. Callers take turns. */
  run<T>(work: () => Promise<T> | T): Promise<T> {
    const result = this.turn.then(async () => {
      let isOver = false;
      const done = this.clock.sleep(0).then(async () => {
        const value = await work();
        await this.settle();
        return value;
      });
      const end = () => (isOver = true);
      done.then(end, end);
      await this.clock.runUntil(() => isOver || this.failure !== undefined, this.chance.next);
      if (this.failure !== undefined) throw this.failure;
      return done;
    });
    this.turn = result.catch(() => undefined);
    return result;
  }

  /** The table calls that are made meanwhile. */
  async count(work: () => Promise<unknown>): Promise<Counts> {
    const counts = emptyCounts();
    this.counts = counts;
    await work().finally(() => (this.counts = undefined));
    return counts;
  }

  /** Within `run`: waits until no handler is running or due. */
  async settle(): Promise<void> {
    do await this.clock.sleep(SECOND);
    while (this.pending > 0);
  }

  /** Within `run`: the reconciler's pass of the minute. */
  tick(): Promise<void> {
    return this.handlers.reconciler({});
  }

  /** Within `run`: an event of API Gateway. */
  answer(event: unknown) {
    return this.handlers.api(event);
  }

  /** Within `run`: a request that must succeed. */
  async request<Answer>(method: string, path: string, body?: object, user = ADMIN): Promise<Answer> {
    const bytes = Buffer.from(body ? JSON.stringify(body) : "");
    const request = { method, url: `/v1${path}`, headers: {}, body: bytes };
    const reply = await this.answer(gatewayEvent(request, { arn: arnOf(user) }));
    if (reply.statusCode !== 200) throw new Error(`${method} ${path} failed: ${reply.body}`);
    return JSON.parse(reply.body ?? "");
  }

  private deliver(invoke: () => Promise<unknown>): void {
    this.pending++;
    this.clock.after(EVENT_LATENCY, () => {
      this.pending--;
      invoke().catch((error: unknown) => (this.failure ??= error));
    });
  }

  private services(): Services {
    const { clock } = this;
    const quiet = (): void => undefined;
    const absent = <Service>() => ({}) as Service;
    return {
      settings,
      clock,
      random: this.chance.next,
      log: { info: quiet, warn: quiet, error: (message) => (this.failure ??= new Error(message)) },
      count: quiet,
      dynamo: this.tables(),
      batch: this.batch.service,
      sfn: createStepFunctions({
        definition: definition as Definition,
        stateMachineArn: settings.stateMachineArn,
        clock,
        invoke: (event) => this.handlers.runStep(event),
        emit: (event) => this.deliver(() => this.handlers.jobEvents(event)),
      }),
      lambda: {
        invoke: async ({ FunctionName, Payload }) => {
          if (FunctionName === settings.outputs?.function) return { Payload: Buffer.from('{"answer":null}') };
          this.deliver(() => this.handlers.reconciler(JSON.parse(Payload)));
          return { StatusCode: 202 };
        },
      },
      sns: { publish: async () => ({}) },
      scheduler: absent(),
      logs: { ...absent<Services["logs"]>(), filterLogEvents: this.logs.filterLogEvents },
      s3: absent(),
      peers: absent(),
    };
  }

  private tables(): DynamoService {
    const tables = new LargeTables();
    const slow = new Proxy({} as DynamoService, {
      get: (_, name: keyof DynamoService) => (input: never) =>
        this.clock.sleep(TABLE_LATENCY).then(() => tables[name](input)),
    });
    const counted = counting(slow, () => this.counts ?? emptyCounts());
    // Sizing every item would double the time that it takes to queue a million runs.
    return new Proxy(slow, { get: (_, name: keyof DynamoService) => (this.counts ? counted : slow)[name] });
  }
}
