import { createHandler as api } from "../../functions/api/handler.ts";
import { createHandler as jobEvents } from "../../functions/job-events/handler.ts";
import { createHandler as reconciler } from "../../functions/reconciler/handler.ts";
import { createHandler as reports } from "../../functions/reports/handler.ts";
import { createHandler as resolver } from "../../functions/resolver/handler.ts";
import { createHandler as runStep } from "../../functions/run-step/handler.ts";
import { serviceError } from "../../local/service-error.ts";
import { messageOf } from "../../shared/contract/errors.ts";
import type { Settings } from "../../shared/contract/settings.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Attributes } from "../../shared/ports/dynamo-store.ts";
import type { Services } from "../../shared/ports/services.ts";
import type { World } from "./world.ts";

type FunctionName = "api" | "runStep" | "jobEvents" | "reports" | "resolver" | "reconciler";

type Handler = (event: never, context: never) => Promise<unknown>;

/** Timeouts and retries are those that `infra/` deploys. */
const FUNCTIONS: Record<FunctionName, { create(services: Services): Handler; timeout: number; retries: number }> = {
  api: { create: api, timeout: MINUTE, retries: 0 },
  runStep: { create: runStep, timeout: MINUTE, retries: 0 },
  jobEvents: { create: jobEvents, timeout: MINUTE, retries: 2 },
  reports: { create: reports, timeout: MINUTE, retries: 2 },
  resolver: { create: resolver, timeout: MINUTE, retries: 2 },
  reconciler: { create: reconciler, timeout: 5 * MINUTE, retries: 0 },
};

/** `isAnswered` is false for a request whose reply the caller will never see. */
type Operation<Input = unknown> = (input: Input, isAnswered: boolean) => unknown;

/** The models, each of which takes the requests of the service that it stands for. */
type Backends = {
  [Service in "dynamo" | "batch" | "sfn" | "lambda" | "scheduler" | "sns" | "logs"]?: {
    [Name in keyof Services[Service]]?: Services[Service][Name] extends (input: infer Input) => unknown
      ? Operation<Input>
      : never;
  };
} & { peers?: { send: Operation<Parameters<Services["peers"]["send"]>> } };

/** The SDK never repeats these. They are rare and much depends on them, so faults strike them more often. */
const SENT_ONCE = new Set(["submitJob", "invoke"]);

/** The only errors that a handler may report: injected ones, and writers that keep losing to each other. */
const EXPECTED_ERROR = /injected|too many writers|is throttling/;
const ROUTINE_WARNING =
  /lost a host|^firing \S+ failed|is paused after|fault, which is in its log|set its timers: \S+ does not exist/;

const ONLY_READS = /^(get|batchGet|query|describe|list|filter)/;

interface Invocation {
  label: string;
  beganAt: number;
  /** Its calls that may have changed something. */
  changes: string[];
  isOver: boolean;
  kill(why: string): void;
}

/** Lambda: runs the deployed handlers, and stands between them and every service that they call. */
export class Lambdas {
  backends: Backends = {};
  /** Invocations, requests and events that are still under way. */
  pending = 0;
  /** When the invocation began whose call is being carried out. All that it knows, it has read since. */
  callerBeganAt = 0;
  /** Called when a handler is told that its call has failed. */
  onFailure?: (operation: string, input: unknown) => void;
  private invocations = 0;

  constructor(
    private readonly world: World,
    private readonly settings: Settings,
  ) {}

  /** Once it has crashed or timed out, an invocation makes no further call and sees no further reply. */
  invoke<Result>(name: FunctionName, event: unknown, changes: string[] = []): Promise<Result> {
    const { world } = this;
    const { create, timeout } = FUNCTIONS[name];
    const json = JSON.stringify(event);
    return new Promise((resolve, reject) => {
      const end = <T>(settle: (value: T) => void, value: T): void => {
        if (invocation.isOver) return;
        invocation.isOver = true;
        this.pending--;
        world.clock.cancel(deadline);
        world.trace(() => `${invocation.label} ends: ${value instanceof Error ? value : JSON.stringify(value)}`);
        settle(value);
      };
      const kill = (why: string): void => end(reject, serviceError("Lambda.Unknown", `injected ${why}`));
      const label = `${name}#${++this.invocations}`;
      const invocation: Invocation = { label, beganAt: world.clock.now(), changes, isOver: false, kill };
      const deadline = world.clock.after(timeout, () => kill("timeout"));
      this.pending++;
      world.trace(() => `${invocation.label} begins: ${json}`);
      // Without the time left, middy sets no timer of its own.
      create(this.servicesFor(invocation))(JSON.parse(json) as never, {} as never).then(
        (result: unknown) => end(resolve, JSON.parse(JSON.stringify(result ?? null))),
        (error: unknown) => {
          this.report(invocation, messageOf(error));
          end(reject, error);
        },
      );
    });
  }

  /** An asynchronous invocation, which may be dropped, repeated and delayed, and so overtaken. */
  deliver(name: FunctionName, event: unknown, onHandled?: (beganAt: number) => void): void {
    const { world } = this;
    const attempt = (delay: number, retries: number): void =>
      this.later(delay, () => {
        const retry = () => retries < FUNCTIONS[name].retries && attempt((retries + 1) * MINUTE, retries + 1);
        const beganAt = world.clock.now();
        this.invoke(name, event).then(() => onHandled?.(beganAt), retry);
      });
    if (world.strikes("dropped event")) return;
    do attempt(world.strikes("late event") ? world.noise.spread(200, 4 * MINUTE) : world.noise.between(5, 60), 0);
    while (world.strikes("repeated event"));
  }

  later(delay: number, act: () => void): void {
    this.pending++;
    this.world.clock.after(delay, () => {
      this.pending--;
      act();
    });
  }

  private report({ label, isOver }: Invocation, message: string): void {
    if (isOver) return;
    this.world.trace(() => `${label} reports: ${message}`);
    if (!EXPECTED_ERROR.test(message) && !ROUTINE_WARNING.test(message))
      this.world.fail(`a handler failed: ${message}`);
  }

  private servicesFor(invocation: Invocation): Services {
    const { clock, noise } = this.world;
    const report = (message: string): void => this.report(invocation, message);
    const cards = this.world.cards.map((memory, index) => ({ index, memory }));
    const log = { info: () => {}, warn: report, error: report };
    const clients = Object.entries(this.backends).map(([service, backend]) => {
      const get = (_: object, name: string) => (input: unknown, more: unknown) =>
        this.call(invocation, name, Reflect.get(backend, name), service === "peers" ? [input, more] : input);
      return [service, new Proxy(backend, { get })];
    });
    return {
      settings: this.settings,
      clock,
      random: noise.next,
      log,
      count: () => {},
      machine: cards.length > 0 ? { cards: () => cards, inspect: async () => new Map() } : undefined,
      ...Object.fromEntries(clients),
    };
  }

  private call(invocation: Invocation, name: string, operation: Operation, input: unknown): Promise<unknown> {
    const { world } = this;
    const { noise } = world;
    return new Promise((resolve, reject) => {
      if (invocation.isOver) return;
      world.count("calls");
      if (!ONLY_READS.test(name)) invocation.changes.push(name);
      const weight = SENT_ONCE.has(name) ? 6 : 1;
      const note = (what: string): void => world.trace(() => `${invocation.label} ${name} ${what} ${describe(input)}`);
      const fail = (error: unknown): void => {
        if (invocation.isOver) return;
        this.onFailure?.(name, input);
        reject(error);
      };
      const answer = (reply: unknown): unknown => invocation.isOver || resolve(reply);
      /** Carries the request out, and gives what passes the reply on. */
      const apply = (isAnswered: boolean): (() => void) => {
        try {
          note(isAnswered ? "·" : "· (reply lost)");
          this.callerBeganAt = invocation.beganAt;
          const reply = operation(input, isAnswered);
          if (!(reply instanceof Promise)) return () => answer(reply);
          reply.catch(() => {});
          return () => reply.then(answer, fail);
        } catch (error) {
          if (error instanceof TypeError) world.fail(`${name} broke the simulation: ${error.message}`);
          world.trace(() => `${invocation.label} ${name} fails: ${(error as Error).name}`);
          return () => fail(error);
        }
      };
      const timeOut = (): unknown => fail(serviceError("TimeoutError", "injected timeout"));

      const arrive = (): void => {
        if (world.strikes("crash", weight)) {
          if (noise.happens(0.5)) apply(false);
          invocation.kill("crash");
        } else if (world.strikes("throttle", weight)) {
          note("is throttled");
          fail(serviceError(name === "invoke" ? "TooManyRequestsException" : "ThrottlingException", "injected"));
        } else if (world.strikes("lost reply", weight)) {
          apply(false);
          timeOut();
        } else if (world.strikes("late request", weight)) {
          this.later(noise.spread(10, 20 * SECOND), () => apply(false));
          timeOut();
        } else if (!SENT_ONCE.has(name) && world.strikes("repeated request")) {
          apply(false);
          this.later(noise.spread(10, 3 * SECOND), () => invocation.isOver || apply(true)());
        } else if (world.strikes("stall", weight)) {
          const pause = noise.spread(20, noise.happens(0.1) ? 5 * MINUTE : 20 * SECOND);
          const goOn = noise.happens(0.5) ? apply(pause < 15 * SECOND) : () => invocation.isOver || apply(true)();
          world.clock.after(pause, goOn);
        } else {
          apply(!invocation.isOver)();
        }
      };
      this.later(noise.between(1, 12), arrive);
    });
  }
}

function describe(request: unknown): string {
  const input = request as Partial<Record<"Key" | "Item", Attributes>> & Record<string, unknown>;
  const key = input.Key ?? input.Item;
  if (key) return `${key.pk?.S}/${key.sk?.S}`;
  const text = JSON.stringify(input.RequestItems ?? input.ExpressionAttributeValues ?? input.jobName ?? input);
  return text.replace(/\{"S":"([^"]*)"\}/g, "$1").slice(0, 300);
}
