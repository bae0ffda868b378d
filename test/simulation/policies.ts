import { DEFAULT_POLICY, type Policy } from "../../shared/rules/money/policy.ts";

/** What administrators have set, from the instant at which each setting was stored. */
export class Policies {
  current = DEFAULT_POLICY;
  readonly history = [{ since: 0, policy: DEFAULT_POLICY }];

  add(since: number, policy: Policy): void {
    this.current = policy;
    this.history.push({ since, policy });
  }

  /** All that have been in force at some time from this instant on. */
  from(instant: number): Policy[] {
    const first = this.history.findLastIndex(({ since }) => since < instant);
    return this.history.slice(Math.max(first, 0)).map(({ policy }) => policy);
  }

  /** When this part of the policy last changed. */
  changedAt(part: (policy: Policy) => unknown): number {
    const now = JSON.stringify(part(this.current));
    const other = this.history.findLastIndex(({ policy }) => JSON.stringify(part(policy)) !== now);
    return this.history[other + 1]?.since ?? 0;
  }
}
