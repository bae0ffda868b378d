import { vi } from "vitest";
import { createHandler as createDeclarations } from "../../functions/declarations/handler.ts";
import { accountOf } from "../shared/usecases/health/account.ts";
import { startHarness } from "../support/local.ts";
import { type Deployment, USER_RESOLVER } from "./deployment.ts";
import { type Call, containersOf } from "./permissions.ts";
import { deliveriesOf } from "./rules.ts";

// Local mode gives all handlers the same services. Here each gets its own, so that every call has a caller.
const stage = vi.hoisted(() => {
  const stage = {
    servicesOf: (_lambda: string, services) => services,
    cast: (lambda: string) => async (original) => {
      const real = await original();
      return {
        ...real,
        createHandler: (services, ...rest) => real.createHandler(stage.servicesOf(lambda, services), ...rest),
      };
    },
  };
  return stage;
});
vi.mock("../../functions/api/handler.ts", (original) => stage.cast("api")(original));
vi.mock("../../functions/declarations/handler.ts", (original) => stage.cast("declarations")(original));
vi.mock("../../functions/job-events/handler.ts", (original) => stage.cast("job-events")(original));
vi.mock("../../functions/reconciler/handler.ts", (original) => stage.cast("reconciler")(original));
vi.mock("../../functions/reports/handler.ts", (original) => stage.cast("reports")(original));
vi.mock("../../functions/resolver/handler.ts", (original) => stage.cast("resolver")(original));
vi.mock("../../functions/run-step/handler.ts", (original) => stage.cast("run-step")(original));

const SERVICES = ["dynamo", "batch", "sfn", "scheduler", "lambda", "logs", "sns", "s3", "account"];

/** A run in this group gets no reply to its submit, and none of its events. */
export const UNLUCKY_GROUP = "unlucky";

export type Rehearsal = Awaited<ReturnType<typeof rehearse>>;

/**
 * The real handlers with the stack's settings, so that they make the requests that they would make on AWS. Each is
 * recorded, and then fitted to local mode's stand-ins, which answer it. Events pass through the stack's rules.
 */
export async function rehearse(aws: Deployment) {
  const { settings } = aws;
  const calls: Call[] = [];
  const events: any[] = [];
  let answers = 0;

  stage.servicesOf = (lambda, services) => {
    const names = ["stateTable", "slotsTable", "stateMachineArn", "reconcilerFunction", "resolverArn"];
    const toLocal = new Map(names.map((name) => [settings[name], services.settings[name]]));
    const toAws = new Map(names.map((name) => [services.settings[name], settings[name]]));
    toLocal.set(settings.outputs.function, services.settings.outputs.function);
    const recording = (service) => ({
      get: (target, method) => async (input) => {
        const call: Call = { lambda, operation: `${service}.${method}`, input };
        calls.push(call);
        if (input.FunctionName === USER_RESOLVER) return { StatusCode: 200, Payload: Buffer.from('"train"') };
        try {
          call.output = renamed(await target[method](forThisMachine(method, renamed(input, toLocal))), toAws);
        } catch (error) {
          call.error = error.name;
          throw error;
        } finally {
          call.answered = answers++;
        }
        if (input.tags?.["slotwise:group"] === UNLUCKY_GROUP) throw new Error("socket hang up");
        return call.output;
      },
    });
    const recorded = SERVICES.map((service) => [service, new Proxy(services[service], recording(service))]);
    return { ...services, ...Object.fromEntries(recorded), settings };
  };

  const harness = await startHarness({
    store: "dynamodb",
    wrap: (services) => ({ ...services, account: accountOf(aws) }),
    passEvent(local: any) {
      const event = renamed(local, new Map([[harness.services.settings.stateMachineArn, settings.stateMachineArn]]));
      events.push(event);
      if (event.detail.tags?.["slotwise:group"] === UNLUCKY_GROUP) return false;
      return deliveriesOf(aws, event).some(({ lambda }) => lambda === "job-events");
    },
  });
  const declare = (event) =>
    createDeclarations(harness.services)(event, { getRemainingTimeInMillis: () => 60_000 } as any);
  return { aws, harness, calls, events, declare };
}

/** A copy with these strings replaced, as values and as keys. */
function renamed(value, names: Map<string, string>) {
  if (typeof value === "string") return names.get(value) ?? value;
  if (Array.isArray(value)) return value.map((each) => renamed(each, names));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [renamed(key, names), renamed(part, names)]));
}

/** This machine has one queue, no GPU and no Secrets Manager. */
function forThisMachine(method, input) {
  if (input.jobQueue) input.jobQueue = "cpu";
  if (method === "registerJobDefinition") for (const container of containersOf(input)) container.secrets = [];
  for (const { containerOverrides } of [input, ...(input.nodeOverrides?.nodePropertyOverrides ?? [])]) {
    if (containerOverrides) containerOverrides.resourceRequirements = [];
  }
  return input;
}
