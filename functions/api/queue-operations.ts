import { hostname } from "node:os";
import type { queueRoutes } from "../../shared/contract/api/queue-routes.ts";
import type { Context } from "../../shared/engine/context.ts";
import { editEnvironment } from "../../shared/usecases/env/edit.ts";
import { listEnvironment } from "../../shared/usecases/env/list.ts";
import { listGroups, pauseGroup, removeGroup, setGroup, showGroup } from "../../shared/usecases/group.ts";
import { listLimits, removeLimit, setLimit } from "../../shared/usecases/limit.ts";
import { unknownUserWarnings } from "../../shared/usecases/people/users.ts";
import { listGpus } from "../../shared/usecases/query/gpus.ts";
import { scheduleWarnings } from "../../shared/usecases/schedule/users.ts";
import type { Operations } from "./operation.ts";

export const queueOperations: Operations<typeof queueRoutes> = {
  listGroups: async (context) => ({ groups: await listGroups(context) }),
  getGroup: (context, { params }) => showGroup(context, params.name),
  async setGroup(context, { params, body }) {
    const warnings = await unknownUserWarnings(context, body.users ?? []);
    return { ...(await setGroup(context, params.name, body)), ...(warnings.length > 0 && { warnings }) };
  },
  pauseGroup: (context, { params }) => pauseGroup(context, params.name, true),
  resumeGroup: (context, { params }) => pauseGroup(context, params.name, false),
  removeGroup: (context, { params }) => remove(context, "group", params.name),
  listLimits: async (context) => ({ limits: await listLimits(context) }),
  setLimit: (context, { params, body }) => setLimit(context, params.name, body),
  removeLimit: (context, { params }) => remove(context, "limit", params.name),
  listGpus: (context) => listGpus(context),
  getEnvironment: (context, { query }) => listEnvironment(context, query),
  editEnvironment: (context, { principal, body }) => editEnvironment(context, principal, body),
  getInfo: async ({ settings: { deployment, hostProcesses, classes, outputs, mounts = {} } }) => ({
    deployment,
    hostProcesses,
    ...(hostProcesses && { hostname: hostname() }),
    classes: classes.map(({ name, gpuType = null, gpuMemory }) => ({ name, gpuType, gpuMemory })),
    outputFolders: outputs !== undefined,
    mounts: Object.entries(mounts).map(([name, { path, readOnly = false }]) => ({ name, path, readOnly })),
  }),
};

async function remove(context: Context, kind: "group" | "limit", name: string) {
  const warnings = await scheduleWarnings(context, kind, name);
  await (kind === "group" ? removeGroup : removeLimit)(context, name);
  return { removed: name, ...(warnings.length > 0 && { warnings }) };
}
