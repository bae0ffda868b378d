import * as z from "zod";
import { applySchema } from "../schema/apply.ts";
import { label, matching, name, toggle } from "../schema/fields.ts";
import { backfillSchema, customEventSchema, scheduleSchema, time } from "../schema/schedule.ts";
import { paging, type Route } from "./route.ts";
import * as views from "./schedule-views.ts";

const params = z.object({ name });

export const scheduleRoutes = {
  listSchedules: {
    method: "GET",
    path: "/v1/schedules",
    summary: "List schedules by name",
    permission: "viewer",
    query: z.strictObject(paging),
    response: z.object({ schedules: z.array(views.scheduleView), cursor: z.string().nullable() }),
  },
  getSchedule: {
    method: "GET",
    path: "/v1/schedules/{name}",
    summary: "Show a schedule, with its next times and latest firings",
    permission: "viewer",
    params,
    response: views.scheduleDetail,
  },
  setSchedule: {
    method: "PUT",
    path: "/v1/schedules/{name}",
    summary: "Create a schedule, or replace its definition",
    permission: "member",
    params,
    body: scheduleSchema,
    response: views.scheduleView.extend({ outcome: views.outcome }),
  },
  removeSchedule: {
    method: "DELETE",
    path: "/v1/schedules/{name}",
    summary: "Remove a schedule. Its runs go on",
    permission: "member",
    params,
    response: z.object({ removed: z.string() }),
  },
  pauseSchedule: {
    method: "POST",
    path: "/v1/schedules/{name}/pause",
    summary: "Stop a schedule from firing",
    permission: "member",
    params,
    response: views.scheduleView,
  },
  resumeSchedule: {
    method: "POST",
    path: "/v1/schedules/{name}/resume",
    summary: "Let a paused schedule fire from its next time on",
    permission: "member",
    params,
    response: views.scheduleView,
  },
  fireSchedule: {
    method: "POST",
    path: "/v1/schedules/{name}/fire",
    summary: "Deliver the firing for a time (by default now), and wait up to 20 seconds for its outcome",
    permission: "member",
    params,
    body: z.strictObject({ at: time.optional() }),
    keyed: true,
    response: views.firingView,
  },
  listFirings: {
    method: "GET",
    path: "/v1/schedules/{name}/firings",
    summary: "List a schedule's firings, newest first",
    permission: "viewer",
    params,
    query: z.strictObject(paging),
    response: views.firingPage,
  },
  getFiring: {
    method: "GET",
    path: "/v1/firings/{id}",
    summary: "Show a firing",
    permission: "viewer",
    params: z.object({ id: label }),
    response: views.firingView,
  },
  backfillSchedule: {
    method: "POST",
    path: "/v1/schedules/{name}/backfill",
    summary: "Fire for each of a schedule's times in a past range, both ends included",
    permission: "member",
    params,
    body: backfillSchema,
    keyed: true,
    response: views.backfillView,
  },
  getBackfill: {
    method: "GET",
    path: "/v1/backfills/{id}",
    summary: "Follow a backfill",
    permission: "viewer",
    params: z.object({ id: matching(/^[0-9a-f]{16}$/, "the id of a backfill") }),
    response: views.backfillView,
  },
  postEvent: {
    method: "POST",
    path: "/v1/events",
    summary: "Fire the schedules that wait for a custom event",
    permission: "member",
    body: customEventSchema,
    keyed: true,
    response: views.eventReceipt,
  },
  apply: {
    method: "POST",
    path: "/v1/apply",
    summary:
      "Create or update groups, limits, tasks, schedules, users, the policy and budgets. Nothing is written unless all are valid",
    permission: "member",
    query: z.strictObject({ dryRun: toggle }).partial(),
    body: applySchema,
    response: views.applyReport,
  },
} as const satisfies Record<string, Route>;
