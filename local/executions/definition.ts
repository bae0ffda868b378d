/** The interpreter's timers overflow beyond this. A longer wait times out early, and the driver waits again. */
export const LONGEST_TIMEOUT_SECONDS = 24 * 86_400;

interface State {
  Type: string;
  Resource?: string;
  Parameters?: unknown;
  TimeoutSeconds?: number;
  TimeoutSecondsPath?: string;
}

export interface Definition {
  StartAt: string;
  TimeoutSeconds?: number;
  States: Record<string, State>;
}

export interface Task {
  name: string;
  /** How the Lambda is called: by its ARN, through `lambda:invoke`, or through that with a task token. */
  style: "direct" | "invoke" | "callback";
}

/** What a Task's local handler is given. */
export interface TaskInput {
  parameters: { Payload?: unknown };
  timeoutSeconds: number;
}

/**
 * Makes up for two gaps in the interpreter. It has no `$$.State`, so each Task reads its own entry of `$$.States`.
 * And it looks for `TimeoutSecondsPath` in a Task's parameters, not in its input, so the timeout joins them.
 */
export function adaptDefinition(original: Definition): { definition: Definition; tasks: Task[] } {
  const definition = structuredClone(original);
  if ((definition.TimeoutSeconds ?? 0) > LONGEST_TIMEOUT_SECONDS) delete definition.TimeoutSeconds;
  const tasks: Task[] = [];
  for (const [name, state] of Object.entries(definition.States)) {
    if (state.Type === "Map" || state.Type === "Parallel") {
      // A Task inside would have no local handler, and the interpreter would call the real Lambda service.
      throw new Error(`state ${name}: ${state.Type} states cannot run locally`);
    }
    if (state.Type !== "Task") continue;
    const text = JSON.stringify(state.Parameters ?? null).replaceAll(
      '"$$.State.',
      () => `"$$.States.t${tasks.length}.`,
    );
    state.Parameters = {
      ...(state.Parameters ? { parameters: JSON.parse(text) } : { "parameters.$": "$" }),
      ...(state.TimeoutSecondsPath
        ? { "timeoutSeconds.$": state.TimeoutSecondsPath }
        : { timeoutSeconds: state.TimeoutSeconds ?? LONGEST_TIMEOUT_SECONDS }),
    };
    delete state.TimeoutSeconds;
    state.TimeoutSecondsPath = "$.timeoutSeconds";
    tasks.push({ name, style: styleOf(state.Resource ?? "") });
  }
  return { definition, tasks };
}

function styleOf(resource: string): Task["style"] {
  if (resource.endsWith(".waitForTaskToken")) return "callback";
  return resource.endsWith(":lambda:invoke") ? "invoke" : "direct";
}
