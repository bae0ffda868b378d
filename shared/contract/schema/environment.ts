import * as z from "zod";
import { bounds } from "../bounds.ts";
import { attemptNumber, environment, integer, name, partKey, runId, toggle, variableKey } from "./fields.ts";

/** One of `run` (with or without `party`), `group` (with or without `slot`) and `all`. */
export const environmentScopeSchema = z
  .strictObject({ run: runId, party: partKey, group: name, slot: integer(0, 999), all: toggle })
  .partial();
export type EnvironmentScope = z.output<typeof environmentScopeSchema>;

export const environmentQuerySchema = environmentScopeSchema.extend({
  attempt: attemptNumber.optional().describe("With `run`: what this attempt was given."),
  next: toggle.optional().describe("With `run`: what its next attempt would get."),
  rank: integer(0, bounds.workers).optional().describe("With `party`: the replica."),
});
export type EnvironmentQuery = z.output<typeof environmentQuerySchema>;

const names = z.array(variableKey).max(1_000);

export const environmentEditSchema = environmentScopeSchema.extend({
  set: environment.optional(),
  unset: names.optional().describe("A run or party also hides what it would inherit under these names."),
  inherit: names.optional().describe("Drop the scope's own values for these names, and hide nothing."),
  override: toggle.optional().describe("Also drop the runs' own values for these names; with `run`, its parties'."),
});
export type EnvironmentEdit = z.output<typeof environmentEditSchema>;
