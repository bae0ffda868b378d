import { StateMachine } from "aws-local-stepfunctions";
import type { Clock, SfnService } from "../../shared/ports/services.ts";
import { type AwsEvent, awsEvent } from "../aws-event.ts";
import { serviceError } from "../service-error.ts";
import { adaptDefinition, type Definition } from "./definition.ts";
import { Execution, type Machine, type Outcome } from "./execution.ts";

export interface StepFunctionsOptions {
  definition: Definition;
  stateMachineArn: string;
  clock: Clock;
  /** The Lambda that every Task calls. */
  invoke(event: unknown): Promise<unknown>;
  /** Gets an event for each execution that ends without success. */
  emit(event: AwsEvent): void;
  /** How many ended executions are remembered. */
  remembered?: number;
}

export interface StepFunctions extends SfnService {
  /** What a person's StopExecution does. Takes a name or an ARN. */
  stopExecution(execution: string): Promise<void>;
  /** The names of the running executions. */
  running(): string[];
  /** Drops every execution without an event, as a crash would. */
  close(): void;
}

interface Started {
  name: string;
  executionArn: string;
  stateMachineArn: string;
  input: string;
  startDate: Date;
}

/** Step Functions for one state machine. Executions live in memory; the reconciler restarts those that are lost. */
export function createStepFunctions(options: StepFunctionsOptions): StepFunctions {
  provideWithResolvers();
  const { stateMachineArn, clock, invoke, remembered = 2_000 } = options;
  const { definition, tasks } = adaptDefinition(options.definition);
  const interpreter = new StateMachine(definition as never, { validationOptions: { noValidate: true } });
  const machine: Machine = { interpreter, tasks, tokens: new Map(), clock, invoke };
  const running = new Map<string, { started: Started; execution: Execution }>();
  const ended = new Map<string, Started & Outcome & { stopDate: Date }>();
  let closed = false;

  function finish(started: Started, outcome: Outcome): void {
    running.delete(started.name);
    if (closed) return;
    ended.set(started.name, { ...started, ...outcome, stopDate: new Date(clock.now()) });
    if (ended.size > remembered) ended.delete(ended.keys().next().value ?? "");
    if (outcome.status === "SUCCEEDED") return;
    const detail = { ...started, ...outcome, startDate: started.startDate.getTime(), stopDate: clock.now() };
    options.emit(awsEvent(clock, "aws.states", "Step Functions Execution Status Change", detail));
  }

  return {
    async startExecution({ name = crypto.randomUUID(), input = "{}" }) {
      if (closed) throw serviceError("ServiceUnavailable", "the scheduler is stopping");
      if (!/^[\w-]{1,80}$/.test(name)) throw serviceError("InvalidName", `Invalid Name: '${name}'`);
      const executionArn = `${stateMachineArn.replace(":stateMachine:", ":execution:")}:${name}`;
      const same = running.get(name)?.started;
      if (same?.input === input) return { executionArn, startDate: same.startDate };
      if (same || ended.has(name)) {
        throw serviceError("ExecutionAlreadyExists", `Execution Already Exists: '${executionArn}'`);
      }
      const started = { name, executionArn, stateMachineArn, input, startDate: new Date(clock.now()) };
      const execution = new Execution(machine, { Id: executionArn, Name: name }, parse(input, "InvalidExecutionInput"));
      running.set(name, { started, execution });
      void execution.outcome.then((outcome) => finish(started, outcome));
      return { executionArn, startDate: started.startDate };
    },

    async describeExecution({ executionArn = "" }) {
      const started = running.get(nameIn(executionArn))?.started;
      const found = started ? { ...started, status: "RUNNING" as const } : ended.get(nameIn(executionArn));
      if (!found) throw serviceError("ExecutionDoesNotExist", `Execution Does Not Exist: '${executionArn}'`);
      return { ...found };
    },

    async sendTaskSuccess({ taskToken = "", output = "" }) {
      const value = parse(output, "InvalidOutput");
      const resume = machine.tokens.get(taskToken);
      if (!resume) throw serviceError("TaskTimedOut", "Provided task does not exist anymore");
      machine.tokens.delete(taskToken);
      resume(value);
      return {};
    },

    async stopExecution(nameOrArn) {
      const execution = running.get(nameIn(nameOrArn))?.execution;
      execution?.stop();
      await execution?.outcome;
    },

    running: () => [...running.keys()],

    close() {
      closed = true;
      for (const { execution } of running.values()) execution.stop();
    },
  };
}

function nameIn(executionArn: string): string {
  return executionArn.slice(executionArn.lastIndexOf(":") + 1);
}

function parse(json: string, errorName: string): unknown {
  if (Buffer.byteLength(json) > 256 * 1024) throw serviceError("ValidationException", "A payload is at most 256 KiB");
  try {
    return JSON.parse(json);
  } catch {
    throw serviceError(errorName, "The payload is not valid JSON");
  }
}

/** The interpreter needs it, and Node 20 lacks it. */
function provideWithResolvers(): void {
  if ("withResolvers" in Promise) return;
  const value = (): object => {
    const resolvers = {};
    const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
    return { ...resolvers, promise };
  };
  Object.defineProperty(Promise, "withResolvers", { value, configurable: true, writable: true });
}
