import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { isMap } from "./merge.ts";

/** What something is called in a message, and its length. */
export type Part = [name: string, characters: number];

/** Refuses a job's command and variables, and names the longest of them. */
export function tooLong(what: string, characters: number | string, limit: string, parts: Part[]): Refusal {
  const [name, length] = parts.reduce((longest, part) => (part[1] > longest[1] ? part : longest));
  return new Refusal(
    `${what} would take ${characters} characters, over ${limit}. The longest part is ${name}, with ${length}. ` +
      "Shorten it, or pass large input as a file or by reference.",
  );
}

/** Each step and party gets its own copy of the maps above it, so the copies are counted before any is made. */
export function checkCopies({ steps = {}, parties = {}, ...shared }: Spec): void {
  const entries = entriesIn(shared) + Object.values(parties).reduce((sum, party) => sum + entriesIn(party), 0);
  const inheritedParties = Object.keys(parties).length;
  const copies = Object.values(steps).reduce(
    (sum, step) => sum + Math.max(1, inheritedParties + Object.keys(step.parties ?? {}).length),
    0,
  );
  if (entries * copies <= bounds.inheritedEntries) return;
  throw new Refusal(
    `steps: ${copies} steps and parties would each inherit ${entries} variables, parameters and other entries, ` +
      `and the most is ${bounds.inheritedEntries} in all. Give them only to the steps that need them.`,
    "too-large",
  );
}

function entriesIn(fields: object): number {
  return Object.values(fields).reduce((sum, field) => sum + (isMap(field) ? Object.keys(field).length : 0), 0);
}
