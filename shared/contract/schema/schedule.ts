import * as z from "zod";
import { bounds } from "../bounds.ts";
import { duration, integer, label, listOf, matching, oneOf, text, toggle } from "./fields.ts";
import { specSchema } from "./spec.ts";
import { causeField } from "./task.ts";

export const OVERLAPS = ["allow", "skip", "buffer-one", "buffer-all", "cancel-other"] as const;
export type Overlap = (typeof OVERLAPS)[number];

/** The stated limits on schedules. `docs/schedules.md` lists them for users. */
export const scheduleBounds = {
  buffered: 1_000,
  backfill: 10_000,
  preview: 1_000,
  /** How many firings may follow from each other through triggers. */
  depth: 8,
  eventBytes: 128 * 1024,
  definitionBytes: 64 * 1024,
} as const;

const shortText = text.pipe(z.string().max(256, "expected at most 256 characters"));

/** Read once the zone is known, so it stays as typed here. */
export const time = shortText.describe("Such as 2027-01-03T12:15:00Z. Without an offset it is in the schedule's zone.");

const eventType = matching(/^[A-Za-z0-9][\w.:/-]{0,127}$/, "an event type such as run.failed or dataset.ready");

const triggerFields = z
  .strictObject({
    event: eventType.describe("task.saved, task.tagged, run.ended, run.STATUS, or the type of a custom event."),
    project: label,
    tags: listOf(label, bounds.tags),
    name: label,
    pattern: z.record(z.string(), z.unknown()).describe("An EventBridge pattern. Only the CDK construct can set one."),
  })
  .partial();

export const triggerSchema = z.preprocess(
  (on: string | z.input<typeof triggerFields>) => (typeof on === "string" ? { event: on } : on),
  triggerFields,
);
export type Trigger = z.output<typeof triggerSchema>;

export const timingSchema = z
  .strictObject({
    cron: shortText.describe("Five fields for Unix cron, six for EventBridge's."),
    every: duration(1),
    at: time,
    timezone: shortText.describe("An IANA zone such as Europe/Paris. The default is UTC."),
    start: time,
    end: time,
  })
  .partial();
export type Timing = z.output<typeof timingSchema>;

const ownFields = {
  ...timingSchema.shape,
  on: triggerSchema,
  now: toggle.describe("Also fire once when the schedule is created."),
  overlap: oneOf(OVERLAPS),
  catchUp: duration(1).describe("A firing later than this is skipped. The default is 24 hours."),
  pauseAfterFailures: integer(1, 1_000),
  task: label.describe("The id or name of the task to run."),
  latestProject: label,
  latestTag: listOf(label, bounds.tags),
  resolver: label,
};

/** When to fire and which task to run. Every other field is laid over that task's spec. */
export const scheduleSchema = specSchema.extend(ownFields).partial();
export type ScheduleDefinition = z.output<typeof scheduleSchema>;
export type ScheduleInput = z.input<typeof scheduleSchema>;

/** The fields of a definition that belong to its runs. */
export function overridesOf(definition: ScheduleDefinition): z.output<typeof specSchema> {
  return Object.fromEntries(Object.entries(definition).filter(([field]) => !Object.hasOwn(ownFields, field)));
}

export const backfillSchema = z.strictObject({
  from: time,
  to: time,
  overlap: oneOf(OVERLAPS).optional().describe("The default is `allow` if the schedule's is, otherwise `buffer-all`."),
});
export type BackfillRequest = z.output<typeof backfillSchema>;

export const customEventSchema = z.strictObject({
  type: eventType,
  id: label.optional().describe("Events of one type with the same id make one firing."),
  detail: z.record(z.string(), z.unknown()).optional(),
  cause: causeField,
});
export type CustomEvent = z.output<typeof customEventSchema>;

/** What fired a trigger. An EventBridge event also keeps its own fields, such as `source`. */
export interface TriggerEvent {
  id: string;
  type: string;
  detail: Record<string, unknown>;
  [field: string]: unknown;
}

/** What a resolver is called with. */
export interface ResolverInput {
  id: string;
  schedule: string;
  /** ISO 8601 in UTC. For an event, when it was first received. */
  scheduledTime: string;
  event?: TriggerEvent;
}

export const resolverAnswerSchema = z.strictObject({
  task: label,
  params: specSchema.shape.params,
  env: specSchema.shape.env,
});
export type ResolverAnswer = z.output<typeof resolverAnswerSchema>;
