import type { scheduleRoutes } from "../../shared/contract/api/schedule-routes.ts";
import type { ScheduleView } from "../../shared/contract/api/schedule-views.ts";
import type { taskRoutes } from "../../shared/contract/api/task-routes.ts";
import type { Context } from "../../shared/engine/context.ts";
import { causeBehind } from "../../shared/engine/firings/depth.ts";
import { findFiring, viewOfFiring } from "../../shared/engine/firings/firing.ts";
import { pauseSchedule, resumeSchedule } from "../../shared/engine/schedules/pause.ts";
import { findOwnSchedule, findSchedule, readSchedule } from "../../shared/engine/schedules/schedule.ts";
import { listTasks, showTask } from "../../shared/engine/tasks/find.ts";
import { requireOwner } from "../../shared/rules/people/access.ts";
import { applyDeclarations } from "../../shared/usecases/apply/apply.ts";
import { showBackfill, startBackfill } from "../../shared/usecases/schedule/backfill.ts";
import {
  checkPatternIsDeployed,
  checkSchedule,
  removeSchedule,
  saveSchedule,
} from "../../shared/usecases/schedule/define.ts";
import { postEvent } from "../../shared/usecases/schedule/event.ts";
import { fireByHand } from "../../shared/usecases/schedule/fire.ts";
import { listFirings, listSchedules, showSchedule, viewOfSchedule } from "../../shared/usecases/schedule/show.ts";
import { assumingUploads } from "../../shared/usecases/submit.ts";
import { editTask } from "../../shared/usecases/task/edit.ts";
import { addTask } from "../../shared/usecases/task/save.ts";
import type { Caller, Operations } from "./operation.ts";

async function current(context: Context, name: string): Promise<ScheduleView> {
  return viewOfSchedule(await findSchedule(context, name), context.clock.now());
}

async function withCause<T extends { cause?: string }>(
  context: Context,
  { body, principal }: { body: T } & Caller,
): Promise<T> {
  return { ...body, cause: body.cause ?? (await causeBehind(context, principal.caller)) };
}

export const scheduleOperations: Operations<typeof taskRoutes & typeof scheduleRoutes> = {
  addTask: async (context, request) =>
    addTask(context, request.principal, await withCause(context, request), request.key),
  listTasks: (context, { query }) => listTasks(context, query),
  getTask: (context, { params }) => showTask(context, params.id),
  editTask: async (context, request) =>
    editTask(context, request.principal, request.params.id, await withCause(context, request)),

  listSchedules: (context, { query }) => listSchedules(context, query),
  getSchedule: (context, { params }) => showSchedule(context, params.name),
  async setSchedule(context, { principal, params: { name }, body }) {
    // Even with the same definition, which a shared `apply` file may repeat.
    const existing = await readSchedule(context, name);
    if (existing) requireOwner(principal, `schedule ${name}`, existing.author ?? {});
    await checkSchedule(context, principal, name, body);
    await checkPatternIsDeployed(context, name, body);
    const outcome = await saveSchedule(context, principal, name, body);
    return { ...(await current(context, name)), outcome };
  },
  async removeSchedule(context, { principal, params: { name } }) {
    await removeSchedule(context, principal, name);
    return { removed: name };
  },
  async pauseSchedule(context, { params: { name }, principal }) {
    // Otherwise a pause that found nothing could answer with a schedule that was created just after it.
    await findOwnSchedule(context, principal, name);
    const { caller } = principal;
    await pauseSchedule(context, name, caller ? `asked for by ${caller}` : "asked for");
    return current(context, name);
  },
  async resumeSchedule(context, { principal, params: { name } }) {
    await findOwnSchedule(context, principal, name);
    await resumeSchedule(context, name);
    return current(context, name);
  },

  fireSchedule: (context, { principal, params, body, key }) =>
    fireByHand(context, principal, params.name, body.at, key),
  listFirings: (context, { params, query }) => listFirings(context, params.name, query),
  getFiring: async (context, { params }) => viewOfFiring((await findFiring(context, params.id)).value),
  backfillSchedule: (context, { principal, params, body, key }) =>
    startBackfill(context, principal, params.name, body, key),
  getBackfill: (context, { params }) => showBackfill(context, params.id),
  postEvent: async (context, request) =>
    postEvent(context, request.principal, await withCause(context, request), request.key),

  async apply(context, { principal, query, body }) {
    for (const [name, definition] of Object.entries(body.schedules ?? {})) {
      await checkPatternIsDeployed(context, name, definition);
    }
    return applyDeclarations(query.dryRun ? assumingUploads(context) : context, principal, body, query);
  },
};
