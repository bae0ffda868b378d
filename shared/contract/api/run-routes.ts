import * as z from "zod";
import { changeRequestSchema, runEditSchema, statusFilter } from "../schema/change.ts";
import { attemptNumber, matching, name, oneOf, runId, toggle } from "../schema/fields.ts";
import { gitQuerySchema } from "../schema/git.ts";
import { specSchema } from "../schema/spec.ts";
import { ownerFilters } from "../schema/user.ts";
import { paging, type Route } from "./route.ts";
import * as views from "./views.ts";

const params = z.object({ id: runId });

function verb(action: string, summary: string) {
  return {
    method: "POST",
    path: `/v1/runs/{id}/${action}`,
    summary,
    permission: "member",
    params,
    keyed: true,
    response: views.changeView,
  } as const;
}

export const runRoutes = {
  submitRun: {
    method: "POST",
    path: "/v1/runs",
    summary: "Submit a run, a sweep or a pipeline",
    permission: "member",
    query: gitQuerySchema,
    body: specSchema,
    keyed: true,
    response: views.submission,
  },
  previewRun: {
    method: "POST",
    path: "/v1/runs/preview",
    summary: "Check a spec without submitting it",
    permission: "member",
    changesNothing: true,
    body: specSchema,
    response: views.preview,
  },
  listRuns: {
    method: "GET",
    path: "/v1/runs",
    summary: "List runs: the newest submission first, and its runs in order. A page may be short and have a cursor",
    permission: "viewer",
    query: z
      .strictObject({
        id: runId.describe("Only the runs of this sweep or pipeline."),
        group: name,
        status: statusFilter,
        ...ownerFilters,
        fold: toggle.describe("One entry for a sweep or pipeline, if any of its runs matches."),
        order: oneOf(["submitted", "ended"]).describe("`ended` lists only ended submissions, the latest end first."),
        ...paging,
      })
      .partial(),
    response: views.runPage,
  },
  getRun: {
    method: "GET",
    path: "/v1/runs/{id}",
    summary: "Show a run, a sweep or a pipeline",
    permission: "viewer",
    params,
    query: z
      .strictObject({
        fold: toggle.describe("Leave out `runs` and `steps`."),
        attempt: attemptNumber.describe("Of a run: an attempt whose `spec` must not be left out."),
      })
      .partial(),
    response: z.discriminatedUnion("kind", [views.runView, views.setDetail]),
  },
  editRun: {
    method: "PATCH",
    path: "/v1/runs/{id}",
    summary: "Edit runs. Of one that is starting or running, only the timeout can change",
    permission: "member",
    params,
    body: runEditSchema,
    response: views.changeView,
  },
  explainRun: {
    method: "GET",
    path: "/v1/runs/{id}/why",
    summary: "Say what a run waits for, or why it failed",
    permission: "viewer",
    params,
    response: views.explanation,
  },
  getRunSpec: {
    method: "GET",
    path: "/v1/runs/{id}/spec",
    summary: "Give a spec that repeats a run, a sweep or a pipeline when it is submitted",
    permission: "viewer",
    params,
    response: z.object({ spec: specSchema }),
  },
  cancelRun: verb("cancel", "Cancel a run, a sweep or a pipeline"),
  holdRun: verb("hold", "Keep runs from starting"),
  releaseRun: verb("release", "Let held runs start"),
  requeueRun: verb("requeue", "Stop runs and queue them again, spending no retry"),
  rerunRun: {
    ...verb("rerun", "Run again what did not succeed"),
    body: z.strictObject({ force: changeRequestSchema.shape.force, fresh: changeRequestSchema.shape.fresh }),
  },
  changeRuns: {
    method: "POST",
    path: "/v1/changes",
    summary: "Cancel, hold, release, rerun, requeue or clean a selection of runs",
    permission: "member",
    keyed: true,
    body: changeRequestSchema,
    response: views.changeView,
  },
  getChange: {
    method: "GET",
    path: "/v1/changes/{id}",
    summary: "Follow a change to many runs",
    permission: "viewer",
    params: z.object({ id: matching(/^c-\d{1,15}$/, "the id of a change, such as c-7") }),
    response: views.changeView,
  },
} as const satisfies Record<string, Route>;
