import { randomUUID } from "node:crypto";
import type { StateMachine } from "aws-local-stepfunctions";
import type { Clock } from "../../shared/ports/services.ts";
import { LONGEST_TIMEOUT_SECONDS, type Task, type TaskInput } from "./definition.ts";

export type Outcome =
  | { status: "SUCCEEDED"; output: string }
  | { status: "FAILED" | "TIMED_OUT" | "ABORTED"; error?: string; cause?: string };

/** What all executions of one state machine share. */
export interface Machine {
  interpreter: StateMachine;
  tasks: Task[];
  /** The tokens that can still be sent, each with what continues its execution. */
  tokens: Map<string, (output: unknown) => void>;
  clock: Clock;
  invoke(event: unknown): Promise<unknown>;
}

interface Visit {
  task: Task;
  EnteredTime: string;
  RetryCount: number;
}

const STOPPED = Object.assign(new Error("the execution was stopped"), { isRetryable: false, isCatchable: false });

/** One run of the interpreter, with the context object and task tokens that it lacks. */
export class Execution {
  readonly outcome: Promise<Outcome>;
  private readonly abort: () => void;
  private stopped = false;
  private visit?: Visit;
  private lastEntered = 0;
  private nextToken?: string;
  private abandonTask?: () => void;

  constructor(
    private readonly machine: Machine,
    identity: { Id: string; Name: string },
    input: unknown,
  ) {
    const States = {};
    const handlers: Record<string, (input: TaskInput) => Promise<unknown>> = {};
    for (const [index, task] of machine.tasks.entries()) {
      Object.defineProperty(States, `t${index}`, { enumerable: true, get: () => this.enter(task) });
      handlers[task.name] = (taskInput) => this.runTask(task, taskInput);
    }
    const Task = Object.defineProperty({}, "Token", { enumerable: true, get: () => this.comingToken() });
    const options = {
      context: { Execution: identity, States, Task },
      overrides: { taskResourceLocalHandlers: handlers },
    };
    const { result, abort } = machine.interpreter.run(input as never, options as never);
    this.abort = abort;
    this.outcome = result
      .then((output): Outcome => ({ status: "SUCCEEDED", output: JSON.stringify(output) }), outcomeOfError)
      .finally(() => this.stop());
  }

  stop(): void {
    this.stopped = true;
    this.abort();
    this.abandonTask?.();
  }

  private comingToken(): string {
    this.nextToken ??= randomUUID();
    return this.nextToken;
  }

  /** A Task that is entered again before it has succeeded is being retried. */
  private enter(task: Task): Visit {
    if (this.visit?.task === task) return this.visit;
    // Entry times order an execution's tokens, and two states can be entered within a millisecond here.
    this.lastEntered = Math.max(this.machine.clock.now(), this.lastEntered + 1);
    this.visit = { task, EnteredTime: new Date(this.lastEntered).toISOString(), RetryCount: 0 };
    return this.visit;
  }

  private async runTask(task: Task, input: TaskInput): Promise<unknown> {
    // The interpreter reads the timeout from this object after it has called the handler.
    input.timeoutSeconds = Math.min(input.timeoutSeconds, LONGEST_TIMEOUT_SECONDS);
    if (this.stopped) throw STOPPED;
    // The previous Task may have timed out, which ends its token.
    this.abandonTask?.();
    this.enter(task).RetryCount++;
    const token = this.comingToken();
    this.nextToken = undefined;
    const { tokens, invoke } = this.machine;
    try {
      const output = await new Promise((resolve, reject) => {
        this.abandonTask = () => reject(STOPPED);
        if (task.style === "callback") tokens.set(token, resolve);
        invoke(task.style === "direct" ? input.parameters : input.parameters.Payload).then((Payload) => {
          if (task.style !== "callback") resolve(task.style === "direct" ? Payload : { Payload, StatusCode: 200 });
        }, reject);
      });
      this.visit = undefined;
      return output;
    } finally {
      tokens.delete(token);
    }
  }
}

function outcomeOfError(error: Error): Outcome {
  if (error.name === "ExecutionAbortedError") return { status: "ABORTED" };
  if (error.name === "ExecutionTimeoutError") return { status: "TIMED_OUT", error: "States.Timeout" };
  const cause = error.cause instanceof Error ? error.cause : error;
  return { status: "FAILED", error: cause.name, cause: cause.message };
}
