import type { Services } from "../../shared/ports/services.ts";

type ServiceName = "dynamo" | "batch" | "sfn" | "logs" | "sns" | "s3" | "lambda";
export type Intercept = (input: any, call: (input: any) => Promise<any>) => Promise<any>;

/** A `wrap` for the local scheduler that sends the named calls, such as "batch.submitJob", through a function. */
export function intercepting(intercepts: Record<string, Intercept>, settings: Partial<Services["settings"]> = {}) {
  const wrap = (services: Services): Services => {
    const wrapped: any = { ...services, settings: { ...services.settings, ...settings } };
    for (const name of new Set(Object.keys(intercepts).map((key) => key.split(".")[0] as ServiceName))) {
      wrapped[name] = new Proxy(services[name], {
        get: (service: any, method: string) => (input: unknown) => {
          const call = (changed: unknown) => service[method](changed);
          return (intercepts[`${name}.${method}`] ?? intercepts[`${name}.*`])?.(input, call) ?? call(input);
        },
      });
    }
    return wrapped;
  };
  // Tells the harness which adapter makes these calls.
  const store = Object.keys(intercepts).some((key) => key.startsWith("dynamo.")) ? "dynamodb" : undefined;
  return Object.assign(wrap, { store });
}

export function awsError(name: string, message = name): Error {
  return Object.assign(new Error(message), { name });
}

/** Applies to the first `times` calls only. */
export function first(times: number, intercept: Intercept): Intercept {
  let calls = 0;
  return (input, call) => (calls++ < times ? intercept(input, call) : call(input));
}

/** An intercept that holds the first call that fits back from `reached` until `resume`. */
export function stalling(fits: (input: any) => boolean = () => true) {
  const [reached, resumed] = [signal(), signal()];
  const stall = first(1, async (input, call) => {
    reached.fire();
    await resumed.fired;
    return call(input);
  });
  const intercept: Intercept = (input, call) => (fits(input) ? stall(input, call) : call(input));
  return { intercept, reached: reached.fired, resume: resumed.fire };
}

export function signal() {
  let fire = () => {};
  const fired = new Promise<void>((resolve) => {
    fire = resolve;
  });
  return { fire, fired };
}

/** A `wrap` under which the scheduler counts no cards, as on AWS, so that a job waits for its GPU with a slot in hand. */
export function withoutCards({ machine, ...services }: Services): Services {
  return services;
}
