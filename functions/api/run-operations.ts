import type { runRoutes } from "../../shared/contract/api/run-routes.ts";
import type { ChangeRequest } from "../../shared/contract/schema/change.ts";
import { applyChange } from "../../shared/engine/changes/apply.ts";
import { submitRun } from "../../shared/engine/runs/submit.ts";
import { withMine } from "../../shared/rules/people/access.ts";
import { showChange, startChange } from "../../shared/usecases/change.ts";
import { listRuns } from "../../shared/usecases/query/list.ts";
import { showRun } from "../../shared/usecases/query/show.ts";
import { specToRepeat } from "../../shared/usecases/query/spec.ts";
import { explain } from "../../shared/usecases/query/why.ts";
import { assumingUploads, previewRun } from "../../shared/usecases/submit.ts";
import type { Operations } from "./operation.ts";

function changeOne(action: ChangeRequest["action"]): Operations<typeof runRoutes>["cancelRun"] {
  return (context, { principal, params, key }) => startChange(context, principal, { action, ids: [params.id] }, key);
}

export const runOperations: Operations<typeof runRoutes> = {
  submitRun: async (context, { body, query: { commit, dirty }, key, principal }) => {
    const git = commit === undefined ? undefined : { commit, dirty };
    const { id, warnings } = await submitRun(context, principal, body, { key, submittedBy: principal.caller, git });
    return warnings.length > 0 ? { id, warnings } : { id };
  },
  previewRun: (context, { principal, body }) => previewRun(assumingUploads(context), principal, body),
  listRuns: (context, { principal, query }) => listRuns(context, withMine(principal, query)),
  getRun: (context, { params, query }) => showRun(context, params.id, query),
  editRun: (context, { principal, params, body }) =>
    applyChange(context, principal, { ids: [params.id] }, { kind: "edit", ...body }),
  explainRun: (context, { params }) => explain(context, params.id),
  getRunSpec: (context, { principal, params }) => specToRepeat(context, principal, params.id),
  cancelRun: changeOne("cancel"),
  holdRun: changeOne("hold"),
  releaseRun: changeOne("release"),
  requeueRun: changeOne("requeue"),
  rerunRun: (context, { principal, params, body, key }) =>
    startChange(context, principal, { action: "rerun", ids: [params.id], ...body }, key),
  changeRuns: (context, { principal, body, key }) => startChange(context, principal, body, key),
  getChange: (context, { params }) => showChange(context, params.id),
};
