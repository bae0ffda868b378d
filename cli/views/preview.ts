import { stringify } from "yaml";
import type { Preview } from "../../shared/contract/api/views.ts";
import { safeLines } from "../text.ts";

/**
 * The spec as a file that `run --file` takes, with its hosts as comments. The caller is left out, since each submission
 * brings its own.
 */
export function describePreview({ spec: { caller: _, ...spec }, placements = [] }: Preview): string {
  return safeLines(stringify(spec) + placements.map(describePlacement).join("\n")).trimEnd();
}

function describePlacement(placement: NonNullable<Preview["placements"]>[number]): string {
  const { part, className, instanceType, hosts, spot, hourlyPrice } = placement;
  const host = instanceType === null ? `class ${className}` : `class ${className}, ${instanceType}`;
  const dollars = (count: number): string => `$${(count * hourlyPrice).toFixed(count * hourlyPrice < 0.1 ? 3 : 2)}`;
  const price = spot ? `up to ${dollars(1)} an hour on Spot` : `${dollars(1)} an hour`;
  const all = hosts > 1 ? `; ${dollars(hosts)} for ${hosts} hosts` : "";
  return `# ${part === null ? "Host" : `Host of ${part}`}: ${host}, ${price}${all}`;
}
