import { POLICY } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { DEFAULT_POLICY, type Policy } from "../../rules/money/policy.ts";
import type { PriceList } from "../../rules/money/rates.ts";

const policies = new Table<Policy>();

export async function readPolicy(ports: TablePorts): Promise<Policy> {
  return (await policies.get(ports, POLICY))?.value ?? DEFAULT_POLICY;
}

/** `change` may refuse, and then nothing is written. */
export async function updatePolicy(ports: TablePorts, change: (policy: Policy) => Partial<Policy>): Promise<Policy> {
  const { after } = await policies.update(ports, POLICY, (policy = DEFAULT_POLICY) => ({
    ...policy,
    ...change(policy),
  }));
  return after?.value ?? DEFAULT_POLICY;
}

export function priceList({ settings, machine }: Ports, { gpuPrices }: Pick<Policy, "gpuPrices">): PriceList {
  return { classes: settings.classes, cards: settings.hostProcesses ? (machine?.cards() ?? []) : undefined, gpuPrices };
}
