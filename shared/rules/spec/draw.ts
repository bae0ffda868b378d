import { createHash } from "node:crypto";
import { bounds } from "../../contract/bounds.ts";
import { type Distribution, readDistribution } from "../../contract/distribution.ts";
import { Refusal } from "../../contract/errors.ts";

// A sweep's runs are made from its stored plan as they are needed, so a draw must never change between versions.

const DIGITS = 6;
const MOST_DIGITS = 17;
const LONGEST_NUMBER = "-0.0000012345678901234567";

/** Each of 10,000 runs would otherwise read a long list of choices again. */
const known = { distributions: new Map<string, Distribution>(), characters: 0 };

function distributionOf(text: string): Distribution {
  const earlier = known.distributions.get(text);
  if (earlier) return earlier;
  const read = readDistribution(text);
  if ("expected" in read) throw new Refusal(`sample: expected ${read.expected}`);
  if (known.characters > bounds.specBytes) Object.assign(known, { distributions: new Map(), characters: 0 });
  known.distributions.set(text, read);
  known.characters += text.length;
  return read;
}

/** From 0 to just under 1. */
function fractionOf(seed: number, name: string): number {
  const bits = createHash("sha256").update(`${seed}:${name}`).digest().readBigUInt64BE();
  return Number(bits >> 11n) / 2 ** 53;
}

/** The value that the run with this seed has for a sampled parameter. */
export function draw(text: string, seed: number, name: string): string {
  const distribution = distributionOf(text);
  const fraction = fractionOf(seed, name);
  if (distribution.kind === "choice")
    return distribution.values[Math.floor(fraction * distribution.values.length)] ?? "";
  const { kind, low, high } = distribution;
  if (kind === "int") return String(low + Math.floor(fraction * (high - low + 1)));
  const between = (a: number, b: number): number => a * (1 - fraction) + b * fraction;
  const exact = kind === "log" ? Math.exp(between(Math.log(low), Math.log(high))) : between(low, high);
  // A narrow range far from zero needs more digits, or all its draws would be alike.
  const shared = Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) || 0;
  const short = Number(exact.toPrecision(Math.min(MOST_DIGITS, DIGITS + Math.max(0, shared - 1))));
  return String(Math.min(high, Math.max(low, short)));
}

/** Values among which is one as long as any draw. */
export function longDraws(text: string): string[] {
  const distribution = distributionOf(text);
  return distribution.kind === "choice" ? distribution.values : [LONGEST_NUMBER];
}
