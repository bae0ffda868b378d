/**
 * What a seed is steered towards, since chance alone seldom brings it about. In a `standoff` all need each other's one
 * slot. With `revocations` hosts revoke long jobs. With `cancels` and `cleans` those happen while a link is cut.
 */
export type Theme = "standoff" | "revocations" | "cancels" | "cleans";

const THEMES: Theme[] = ["standoff", "revocations", "cancels", "cleans"];
const THEMED_EVERY = 15;

export function themeOf(seed: number): Theme | undefined {
  return THEMES[(seed - 1) % THEMED_EVERY];
}
