import { randomUUID } from "node:crypto";
import type { APIGatewayProxyStructuredResultV2, Context } from "aws-lambda";
import { createHandler as createApi } from "../functions/api/handler.ts";
import { createHandler as createJobEvents } from "../functions/job-events/handler.ts";
import { createHandler as createOutputs } from "../functions/outputs/handler.ts";
import { createHandler as createReconciler } from "../functions/reconciler/handler.ts";
import { createHandler as createReports } from "../functions/reports/handler.ts";
import { createHandler as createResolver } from "../functions/resolver/handler.ts";
import { createHandler as createRunStep } from "../functions/run-step/handler.ts";
import { messageOf } from "../shared/contract/errors.ts";
import type { Outputs, Settings } from "../shared/contract/settings.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { SECOND } from "../shared/contract/units.ts";
import type { Clock, LambdaService, Services } from "../shared/ports/services.ts";
import { localArn } from "./aws-event.ts";
import { serviceError } from "./service-error.ts";
import { USER_RESOLVER_PREFIX } from "./settings.ts";
import { createTurns } from "./turns.ts";

type Handler<Result = unknown> = (event: unknown) => Promise<Result>;

/** The deployed handlers, each called as Lambda calls it. */
export interface Handlers {
  api: Handler<APIGatewayProxyStructuredResultV2>;
  runStep: Handler;
  jobEvents: Handler;
  reports: Handler;
  reconciler: Handler;
  resolver: Handler;
  outputs: Handler;
}

export interface FunctionsOptions {
  settings: Settings & { outputs: Outputs };
  clock: Clock;
  log: Log;
  /** Asked for at the first call, because the services in turn need these functions. */
  services(): Services;
  /** Whether steps and job events run one at a time, which is faster, or overlap as they do on AWS. */
  takeTurns?: boolean;
  /** Is told of each invocation, for counting. */
  onInvoke?(name: string, event: unknown): void;
  invokeResolver(name: string, payload: string): ReturnType<LambdaService["invoke"]>;
}

export interface Functions {
  handlers: Handlers;
  lambda: LambdaService;
  /** An asynchronous invocation, tried again twice as Lambda does. Never rejects. */
  deliver(name: keyof Handlers, event: unknown): Promise<void>;
  /** Lets the next step or job event run, while this one waits for something slow. */
  passTurn(): void;
  /** Resolves once no invocation is in progress. */
  idle(): Promise<void>;
  /** Starts no more invocations. */
  close(): void;
}

const RETRY_DELAYS = [SECOND, 2 * SECOND];
const TIMEOUT_SECONDS = 300;

export function createFunctions(options: FunctionsOptions): Functions {
  const { settings, clock, log, services, invokeResolver, takeTurns } = options;
  const inProgress = new Set<Promise<unknown>>();
  let closed = false;

  function host<Result>(name: string, create: (services: Services) => (event: never, context: Context) => unknown) {
    let handler: ReturnType<typeof create> | undefined;
    return async (event: unknown): Promise<Result> => {
      if (closed) throw serviceError("ServiceException", "the scheduler is stopping");
      options.onInvoke?.(name, event);
      handler ??= create(services());
      const context = lambdaContext(name, clock, Math.max(TIMEOUT_SECONDS, settings.resolverTimeoutSeconds + 30));
      const result = Promise.resolve(handler(throughJson(event) as never, context));
      inProgress.add(result);
      return throughJson(await result.finally(() => inProgress.delete(result))) as Result;
    };
  }

  const turns = createTurns();
  const inTurn = takeTurns ? turns.take : <T>(work: () => Promise<T>) => work();
  const [runStep, jobEvents] = [host("run-step", createRunStep), host("job-events", createJobEvents)];
  const handlers: Handlers = {
    api: host("api", createApi),
    runStep: (event) => inTurn(() => runStep(event)),
    jobEvents: (event) => inTurn(() => jobEvents(event)),
    reports: host("reports", createReports),
    reconciler: host("reconciler", createReconciler),
    resolver: host("resolver", createResolver),
    outputs: host("outputs", () => createOutputs(settings.outputs.path)),
  };

  async function deliver(name: keyof Handlers, event: unknown, retries = 0): Promise<void> {
    // The sender finishes its turn first, as it would with a network in between.
    await new Promise(setImmediate);
    try {
      await handlers[name](event);
    } catch (error) {
      if (closed) return;
      const delay = RETRY_DELAYS[retries];
      if (delay === undefined) log.error(`${name} failed, so the reconciler takes over: ${messageOf(error)}`);
      else setTimeout(() => deliver(name, event, retries + 1), delay).unref();
    }
  }

  const ownFunctions = new Map<string, keyof Handlers>([
    [settings.reconcilerFunction, "reconciler"],
    [settings.resolverArn, "resolver"],
    [settings.outputs.function, "outputs"],
  ]);

  const invoke: LambdaService["invoke"] = async ({ FunctionName = "", InvocationType, Payload }) => {
    if (Object.values(settings.resolvers).includes(FunctionName)) {
      return invokeResolver(FunctionName.slice(USER_RESOLVER_PREFIX.length), Payload);
    }
    const name = ownFunctions.get(FunctionName);
    if (!name) throw serviceError("ResourceNotFoundException", `Function not found: ${FunctionName}`);
    if (InvocationType === "Event") {
      void deliver(name, JSON.parse(Payload));
      return { StatusCode: 202 };
    }
    try {
      return { StatusCode: 200, Payload: Buffer.from(JSON.stringify(await handlers[name](JSON.parse(Payload)))) };
    } catch (error) {
      const failure = { errorType: (error as Error).name, errorMessage: messageOf(error) };
      return { StatusCode: 200, FunctionError: "Unhandled", Payload: Buffer.from(JSON.stringify(failure)) };
    }
  };

  return {
    handlers,
    lambda: { invoke },
    deliver,
    passTurn: turns.pass,
    async idle() {
      do {
        await Promise.allSettled(inProgress);
        await new Promise(setImmediate);
      } while (inProgress.size > 0);
    },
    close() {
      closed = true;
    },
  };
}

/** So that nothing passes between handlers that could not on AWS. */
function throughJson(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}

function lambdaContext(functionName: string, clock: Clock, timeoutSeconds: number): Context {
  const deadline = clock.now() + timeoutSeconds * SECOND;
  return {
    functionName,
    functionVersion: "$LATEST",
    invokedFunctionArn: localArn("lambda", `function:${functionName}`),
    awsRequestId: randomUUID(),
    getRemainingTimeInMillis: () => deadline - clock.now(),
  } as Context;
}
