import * as z from "zod";
import { bounds } from "../bounds.ts";
import { conditionFields } from "./condition.ts";
import { duration, listOf, name, oneOf, runId, someOf, text, toggle } from "./fields.ts";
import { goalFields } from "./goal.ts";
import { searchFields } from "./search.ts";
import { specSchema } from "./spec.ts";
import { STATUSES } from "./status.ts";
import { ownerFilters } from "./user.ts";

/** These decided which runs there are, and what they wait for. */
export const FIXED_FIELDS = [
  "task",
  "steps",
  "failFast",
  "after",
  ...Object.keys(conditionFields),
  "count",
  "sweep",
  "seed",
  "seedBase",
  "maxConcurrent",
  ...Object.keys(searchFields),
  ...Object.keys(goalFields),
];

/** `live` and `ended` each stand for all of their kind. */
export const statusFilter = someOf([...STATUSES, "live", "ended"]);

/** Runs that match everything given. The id of a sweep or pipeline stands for all of its runs. */
export const selectionSchema = z
  .strictObject({ ids: listOf(runId, bounds.idsPerChange), group: name, status: statusFilter, ...ownerFilters })
  .partial();
export type Selection = z.output<typeof selectionSchema>;

export const changeRequestSchema = selectionSchema.extend({
  action: oneOf(["cancel", "hold", "release", "rerun", "requeue", "clean"]),
  force: toggle.optional().describe("For `rerun`: also runs that succeeded or are live."),
  fresh: toggle.optional().describe("For `rerun`: set each old output folder aside before its run starts."),
  olderThan: duration().optional().describe("For `clean`: only what ended at least this long ago."),
});
export type ChangeRequest = z.output<typeof changeRequestSchema>;

export const runEditSchema = z.strictObject({
  set: specSchema.optional().describe("Fields to lay over the run's spec. Maps are merged."),
  unset: listOf(text, 100).optional().describe("Dotted paths to remove, such as `timeout` or `env.DEBUG`."),
});
export type RunEdit = z.output<typeof runEditSchema>;
