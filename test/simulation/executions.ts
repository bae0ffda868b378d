import type * as Sfn from "@aws-sdk/client-sfn";
import definition from "#state-machine" with { type: "json" };
import { createStepFunctions, type StepFunctions } from "../../local/executions/step-functions.ts";
import { serviceError } from "../../local/service-error.ts";
import type { StepEvent } from "../../shared/contract/protocol.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import type { Lambdas } from "./lambdas.ts";
import type { World } from "./world.ts";

const STATE_OF: Record<StepEvent["step"], string> = {
  admit: "Admit",
  submit: "Submit to Batch",
  settle: "Settle",
  "wait-for-slot": "Wait for slot",
  "wait-for-jobs": "Wait for jobs",
};

interface Started {
  name: string;
  input: string;
  startedAt: number;
  machine: StepFunctions;
  latest?: StepEvent;
  /** How it ended, unless it succeeded. */
  endedAs?: string;
}

/** Step Functions: the deployed definition on local mode's interpreter, whose executions can also die and be redriven. */
export class SimulatedExecutions {
  /** By the state that they start in, since a redrive starts where its execution stopped. */
  private readonly machines = new Map<string, StepFunctions>();
  private readonly started = new Map<string, Started>();
  private readonly tokens = new Map<string, StepFunctions>();

  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly stateMachineArn: string,
    private readonly onStep: (event: StepEvent) => void,
    private readonly onStop: (name: string) => void,
  ) {}

  startExecution = ({ name = "", input = "" }: Omit<Sfn.StartExecutionInput, "stateMachineArn">): object => {
    const earlier = this.started.get(name);
    if (earlier && !(earlier.input === input && this.isRunning(earlier))) {
      throw serviceError("ExecutionAlreadyExists", name);
    }
    if (earlier) return {};
    const machine = this.machine("Admit");
    this.started.set(name, { name, input, machine, startedAt: this.world.clock.now() });
    return machine.startExecution({ stateMachineArn: this.stateMachineArn, name, input });
  };

  describeExecution = ({ executionArn = "" }: Sfn.DescribeExecutionInput): object => {
    const found = this.started.get(executionArn.slice(executionArn.lastIndexOf(":") + 1));
    const isNew = found && this.world.clock.now() - found.startedAt < 5 * SECOND;
    if (!found || (isNew && this.world.strikes("stale read")))
      throw serviceError("ExecutionDoesNotExist", executionArn);
    return { status: this.isRunning(found) ? "RUNNING" : (found.endedAs ?? "SUCCEEDED") };
  };

  sendTaskSuccess = (input: Sfn.SendTaskSuccessInput): unknown =>
    (this.tokens.get(input.taskToken ?? "") ?? this.machine("Admit")).sendTaskSuccess(input);

  running(): string[] {
    return [...this.machines.values()].flatMap((machine) => machine.running());
  }

  /** Perhaps ends one running execution: as a person, a fault or a restart of local mode would. */
  disturb(): void {
    const { world } = this;
    const victim = this.started.get(world.noise.pick(this.running()));
    if (!victim) return;
    if (world.strikes("stopped execution")) victim.endedAs = "ABORTED";
    else if (world.strikes("killed execution")) victim.endedAs = "FAILED";
    else if (world.strikes("vanished execution")) this.started.delete(victim.name);
    else return;
    if (victim.endedAs === "ABORTED") this.onStop(victim.name);
    world.trace(() => `execution ${victim.name} is ended as ${victim.endedAs ?? "if it had never been"}`);
    void victim.machine.stopExecution(victim.name);
  }

  private isRunning({ machine, name }: Started): boolean {
    return machine.running().includes(name);
  }

  private machine(StartAt: string): StepFunctions {
    const machine =
      this.machines.get(StartAt) ??
      createStepFunctions({
        definition: { ...definition, StartAt },
        stateMachineArn: this.stateMachineArn,
        clock: this.world.clock,
        remembered: 0,
        invoke: (event) => this.step(event as StepEvent),
        emit: ({ detail }) => this.ended(detail as { name: string; status: string }),
      });
    this.machines.set(StartAt, machine);
    return machine;
  }

  private async step(event: StepEvent): Promise<unknown> {
    const execution = this.started.get(event.execution);
    if (execution) execution.latest = event;
    if (execution && "token" in event) this.tokens.set(event.token, execution.machine);
    this.onStep(event);
    await new Promise<void>((resolve) => this.lambdas.later(this.world.noise.between(2, 40), resolve));
    return this.lambdas.invoke("runStep", event);
  }

  private ended({ name, status }: { name: string; status: string }): void {
    const execution = this.started.get(name);
    if (!execution) return;
    const wasCutShort = execution.endedAs !== undefined;
    execution.endedAs ??= status;
    const detail = { name, status: execution.endedAs, input: execution.input };
    this.lambdas.deliver("jobEvents", { "detail-type": "Step Functions Execution Status Change", detail });
    if (wasCutShort && this.world.strikes("redriven execution")) {
      this.lambdas.later(this.world.onBeat(this.world.noise.spread(100, 3 * MINUTE)), () => this.redrive(execution));
    }
  }

  private redrive(execution: Started): void {
    const { name, latest } = execution;
    if (!latest) return;
    this.world.trace(() => `execution ${name} is redriven from ${latest.step}`);
    execution.endedAs = undefined;
    execution.machine = this.machine(STATE_OF[latest.step]);
    const input = JSON.stringify(latest.step === "admit" ? latest.input : latest.directive);
    void execution.machine.startExecution({ stateMachineArn: this.stateMachineArn, name, input });
  }
}
