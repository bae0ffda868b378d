import * as z from "zod";
import { bounds } from "../bounds.ts";
import { nameKey } from "./fields.ts";
import { groupEditSchema, limitEditSchema, type limitSize } from "./group.ts";
import { budgetSchema, policyEditSchema } from "./money.ts";
import { peerInFileSchema, peerSchema } from "./peer.ts";
import { scheduleSchema } from "./schedule.ts";
import { TASK_ID, taskSpecSchema } from "./task.ts";
import { userEditSchema, userKey } from "./user.ts";

/** Keeps one request within the API's 30 seconds. */
export const MOST_DECLARATIONS = 200;

const taskKey = z
  .string()
  .max(bounds.labelCharacters, `expected a name of at most ${bounds.labelCharacters} characters`)
  .refine((name) => name.trim() !== "" && !name.includes("\0"), "expected a name")
  .refine((name) => !TASK_ID.test(name), "expected a name that cannot pass for a task id");

/** YAML reads a key with nothing after it as null. */
function mayBeBlank<T extends z.ZodType>(map: T) {
  return z.preprocess((value: z.input<T> | null) => value ?? {}, map);
}

const sizeOrCap = z.preprocess(
  (limit: z.input<typeof limitSize> | z.input<typeof limitEditSchema>) =>
    typeof limit === "object" ? limit : { size: limit },
  limitEditSchema,
);

export const applySchema = z
  .strictObject({
    peers: mayBeBlank(z.record(nameKey, peerSchema)),
    groups: mayBeBlank(z.record(nameKey, mayBeBlank(groupEditSchema))),
    limits: mayBeBlank(z.record(nameKey, sizeOrCap)),
    tasks: mayBeBlank(z.record(taskKey, taskSpecSchema)),
    schedules: mayBeBlank(z.record(nameKey, scheduleSchema)),
    users: mayBeBlank(z.record(userKey, mayBeBlank(userEditSchema))),
    policy: mayBeBlank(policyEditSchema),
    budgets: mayBeBlank(z.record(nameKey, budgetSchema)),
  })
  .partial();

export const applyFileSchema = applySchema.extend({
  peers: mayBeBlank(z.record(nameKey, peerInFileSchema)).optional(),
});

export type Declarations = z.output<typeof applySchema>;
export type DeclarationsInput = z.input<typeof applySchema>;

/** The policy counts as one. */
export function countDeclarations({ policy = {}, ...maps }: Declarations): number {
  return Object.values(maps).flatMap((map = {}) => Object.keys(map)).length + Math.min(1, Object.keys(policy).length);
}
