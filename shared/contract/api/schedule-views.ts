import * as z from "zod";
import { OVERLAPS, scheduleSchema } from "../schema/schedule.ts";
import { STATUSES } from "../schema/status.ts";

const instant = z.string();

export const firingView = z.object({
  id: z.string(),
  schedule: z.string(),
  scheduledTime: instant,
  source: z.enum(["timer", "manual", "backfill", "event"]),
  status: z
    .enum(["pending", "buffered", "started", "skipped", "failed"])
    .describe("`pending` and `buffered` go on by themselves, and end as one of the others."),
  taskId: z.string().nullable(),
  runId: z.string().nullable(),
  reason: z.string().nullable(),
});

export const scheduleView = z.object({
  name: z.string(),
  user: z.string().nullable().describe("Its owner, who also owns its runs."),
  definition: scheduleSchema,
  description: z.string().describe("When it fires, in words."),
  overlap: z.enum(OVERLAPS),
  paused: z.boolean(),
  pauseReason: z.string().nullable(),
  spent: z.boolean().describe("Its one time or its end has passed, so it will not fire by itself again."),
  nextTimes: z.array(instant),
  createdAt: instant,
});

export const firingPage = z.object({
  firings: z
    .array(
      firingView.extend({
        runStatus: z.enum(STATUSES).nullable().describe("null if there is no run, or it has been cleaned."),
      }),
    )
    .describe("Newest first."),
  cursor: z.string().nullable(),
});

export const scheduleDetail = scheduleView.extend({
  ...firingPage.shape,
  counts: z.object({ started: z.number(), skipped: z.number(), failed: z.number() }),
  failuresInARow: z.number(),
});

export const outcome = z.enum(["created", "updated", "unchanged"]);

export const timesView = z.object({ times: z.array(instant), description: z.string() });

export const backfillView = z.object({
  id: z.string(),
  schedule: z.string(),
  total: z.number(),
  delivered: z.number(),
  counts: z
    .partialRecord(z.enum([...firingView.shape.status.options, "earlier"]), z.number())
    .describe("How each time stood when it had been delivered. `earlier` had fired before this backfill."),
  status: z
    .enum(["running", "waiting", "done", "stopped"])
    .describe("`waiting` is for buffered firings to start. Removing the schedule stops a backfill."),
});

export const eventReceipt = z.object({ id: z.string(), firings: z.array(firingView) });

export const applyReport = z.object({
  dryRun: z.boolean(),
  changes: z.array(
    z.object({
      kind: z.enum(["group", "limit", "task", "schedule"]),
      name: z.string(),
      outcome,
      id: z.string().optional().describe("A task's id."),
    }),
  ),
  // Apart from `changes`, since programs switch on its kinds.
  teamChanges: z
    .array(z.object({ kind: z.enum(["user", "policy", "budget"]), name: z.string(), outcome }))
    .optional()
    .describe("Present if users, the policy or budgets were declared."),
  peerChanges: z
    .array(z.object({ kind: z.literal("peer"), name: z.string(), outcome }))
    .optional()
    .describe("Present if peers were declared."),
  warnings: z.array(z.string()).optional(),
});

export type FiringView = z.output<typeof firingView>;
export type FiringPage = z.output<typeof firingPage>;
export type ScheduleView = z.output<typeof scheduleView>;
export type ScheduleDetail = z.output<typeof scheduleDetail>;
export type Outcome = z.output<typeof outcome>;
export type TimesView = z.output<typeof timesView>;
export type BackfillView = z.output<typeof backfillView>;
export type EventReceipt = z.output<typeof eventReceipt>;
export type ApplyReport = z.output<typeof applyReport>;
