import type { runRoutes } from "../../shared/contract/api/run-routes.ts";
import { applyChange } from "../../shared/engine/changes/apply.ts";
import { submitRun } from "../../shared/engine/runs/submit.ts";
import { showChange, startChange } from "../../shared/usecases/change.ts";
import { listRuns } from "../../shared/usecases/query/list.ts";
import { showRun } from "../../shared/usecases/query/show.ts";
import { explain } from "../../shared/usecases/query/why.ts";
import { assumingUploads, previewRun } from "../../shared/usecases/submit.ts";
import type { Operations } from "./operation.ts";

export const runOperations: Operations<typeof runRoutes> = {
  submitRun: async (context, { body, query: { commit, dirty }, key, principal }) => {
    const git = commit === undefined ? undefined : { commit, dirty };
    const { id, warnings } = await submitRun(context, body, { key, submittedBy: principal.caller, git });
    return warnings.length > 0 ? { id, warnings } : { id };
  },
  previewRun: (context, { body }) => previewRun(assumingUploads(context), body),
  listRuns: (context, { query }) => listRuns(context, query),
  getRun: (context, { params, query }) => showRun(context, params.id, query),
  editRun: (context, { params, body }) => applyChange(context, { ids: [params.id] }, { kind: "edit", ...body }),
  explainRun: (context, { params }) => explain(context, params.id),
  cancelRun: (context, { params, key }) => startChange(context, { action: "cancel", ids: [params.id] }, key),
  holdRun: (context, { params, key }) => startChange(context, { action: "hold", ids: [params.id] }, key),
  releaseRun: (context, { params, key }) => startChange(context, { action: "release", ids: [params.id] }, key),
  requeueRun: (context, { params, key }) => startChange(context, { action: "requeue", ids: [params.id] }, key),
  rerunRun: (context, { params, body, key }) =>
    startChange(context, { action: "rerun", ids: [params.id], ...body }, key),
  changeRuns: (context, { body, key }) => startChange(context, body, key),
  getChange: (context, { params }) => showChange(context, params.id),
};
