import type { Ports } from "../ports/ports.ts";
import type { EndedRun } from "../rules/runs/entry.ts";
import type { Transition } from "../rules/runs/transition.ts";

/** How much follow-on work one invocation may still do. What is left over goes to the reconciler. */
export interface WorkAllowance {
  /** Takes one unit, which is about one run's worth of table calls. False when there is none left. */
  spend(units?: number): boolean;
  /** Whether this is the reconciler itself, which must not hand work to itself. */
  background: boolean;
}

/** The ports, for one invocation. */
export interface Context extends Ports {
  allowance: WorkAllowance;
  /** How many Lambdas in a row have invoked one another to get here. */
  hops: number;
  /** Does what follows from writes. A dispatcher passes its own `toDispatch`, and then dispatches those itself. */
  afterCommit(written: Transition[], toDispatch?: Set<string>): Promise<void>;
  /** Called at least once each time that a submission ends. */
  onEnded(ended: EndedRun): Promise<void>;
}
