import * as z from "zod";
import { bounds } from "../bounds.ts";
import { duration, integer, listOf, name, text, toggle, variableKey } from "./fields.ts";
import { specSchema } from "./spec.ts";
import { userName } from "./user.ts";

export const DEFAULT_GROUP = "default";

const { timeout, retries, image, gpus, gpuType } = specSchema.shape;

/** The spec fields that a group gives its runs when they are submitted. */
export const groupDefaultsSchema = z.strictObject({ timeout, retries, image, gpus, gpuType });
export type GroupDefaults = z.output<typeof groupDefaultsSchema>;

const environmentEdit = z.record(variableKey, text.nullable());

/** What is left out stays as it is, and null removes a default or a variable. */
export const groupEditSchema = z
  .strictObject({
    parallel: integer(0, bounds.holders).describe(`The number of slots. 0 stands for the most, ${bounds.holders}.`),
    paused: toggle,
    users: listOf(userName, bounds.users)
      .nullable()
      .describe("Only these users and admins may use it. null or an empty list opens it to all."),
    overflow: listOf(name, bounds.peers)
      .nullable()
      .describe("Peers that waiting runs move to, the first with room. null or an empty list ends that."),
    overflowAfter: duration().nullable().describe("How long a run waits before it moves. The default is a minute."),
    env: environmentEdit,
    slotEnv: z.record(z.string().regex(/^(0|[1-9]\d{0,2})$/, "expected a slot id from 0 to 999"), environmentEdit),
    timeout: timeout.nullable(),
    retries: retries.nullable(),
    image: image.nullable(),
    gpus: gpus.nullable(),
    gpuType: gpuType.nullable(),
  })
  .partial();
export type GroupEdit = z.output<typeof groupEditSchema>;

export const limitSize = integer(0, 1_000_000);

/** Without `gpusOf`, a limit stays the kind that it is. */
export const limitEditSchema = z.strictObject({
  size: limitSize,
  gpusOf: listOf(name, bounds.groupsPerCap)
    .optional()
    .describe("Groups whose runs take a unit per GPU without asking. An empty list makes it a plain limit."),
});

export type LimitEdit = z.output<typeof limitEditSchema>;
