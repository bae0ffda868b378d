import * as z from "zod";
import { environment, integer, name, runId, toggle, variableKey } from "./fields.ts";

/** One of `run`, `group` (with or without `slot`) and `all`. */
export const environmentScopeSchema = z
  .strictObject({ run: runId, group: name, slot: integer(0, 999), all: toggle })
  .partial();
export type EnvironmentScope = z.output<typeof environmentScopeSchema>;

export const environmentEditSchema = environmentScopeSchema.extend({
  set: environment.optional(),
  unset: z.array(variableKey).max(1_000).optional(),
  override: toggle.optional().describe("Also drop the runs' own values for these names."),
});
export type EnvironmentEdit = z.output<typeof environmentEditSchema>;
