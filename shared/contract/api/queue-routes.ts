import * as z from "zod";
import { environmentEditSchema, environmentQuerySchema } from "../schema/environment.ts";
import { name } from "../schema/fields.ts";
import { groupEditSchema, limitEditSchema } from "../schema/group.ts";
import type { Route } from "./route.ts";
import * as views from "./views.ts";

const params = z.object({ name });
const removed = z.object({
  removed: z.string(),
  warnings: z.array(z.string()).optional().describe("Of schedules that still use it."),
});

export const queueRoutes = {
  listGroups: {
    method: "GET",
    path: "/v1/groups",
    summary: "List groups",
    permission: "viewer",
    response: z.object({ groups: z.array(views.groupView) }),
  },
  getGroup: {
    method: "GET",
    path: "/v1/groups/{name}",
    summary: "Show a group",
    permission: "viewer",
    params,
    response: views.groupView,
  },
  setGroup: {
    method: "PUT",
    path: "/v1/groups/{name}",
    summary: "Create a group, or change the given settings of one",
    permission: "admin",
    params,
    body: groupEditSchema,
    response: views.groupView.extend({
      warnings: z.array(z.string()).optional().describe("Of listed users who do not exist."),
    }),
  },
  pauseGroup: {
    method: "POST",
    path: "/v1/groups/{name}/pause",
    summary: "Start nothing more in a group",
    permission: "admin",
    params,
    response: views.groupView,
  },
  resumeGroup: {
    method: "POST",
    path: "/v1/groups/{name}/resume",
    summary: "Let a paused group start runs",
    permission: "admin",
    params,
    response: views.groupView,
  },
  removeGroup: {
    method: "DELETE",
    path: "/v1/groups/{name}",
    summary: "Remove a group that no live run uses",
    permission: "admin",
    params,
    response: removed,
  },
  listLimits: {
    method: "GET",
    path: "/v1/limits",
    summary: "List limits",
    permission: "viewer",
    response: z.object({ limits: z.array(views.limitView) }),
  },
  setLimit: {
    method: "PUT",
    path: "/v1/limits/{name}",
    summary: "Create or resize a limit or a GPU cap",
    permission: "admin",
    params,
    body: limitEditSchema,
    response: views.limitView,
  },
  removeLimit: {
    method: "DELETE",
    path: "/v1/limits/{name}",
    summary: "Remove a limit that no live run uses",
    permission: "admin",
    params,
    response: removed,
  },
  listGpus: {
    method: "GET",
    path: "/v1/gpus",
    summary: "List the cards of a local scheduler, with their runs",
    permission: "viewer",
    response: views.gpuList,
  },
  getEnvironment: {
    method: "GET",
    path: "/v1/env",
    summary: "List the variables of a run, a group or all runs, with the layer that each comes from",
    permission: "viewer",
    query: environmentQuerySchema,
    response: views.environmentView,
  },
  editEnvironment: {
    method: "PATCH",
    path: "/v1/env",
    summary: "Set or unset variables for a run, a party, a sweep, a group, a slot or all runs",
    permission: "member",
    body: environmentEditSchema,
    response: views.environmentReport,
  },
  getInfo: {
    method: "GET",
    path: "/v1/info",
    summary: "Describe this scheduler",
    permission: "viewer",
    response: views.infoView,
  },
} as const satisfies Record<string, Route>;
