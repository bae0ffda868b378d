import type { outputRoutes } from "../../shared/contract/api/output-routes.ts";
import { listOutputs, readOutput } from "../../shared/usecases/query/outputs.ts";
import type { Operations } from "./operation.ts";

export const outputOperations: Operations<typeof outputRoutes> = {
  listOutputs: (context, { params, query }) => listOutputs(context, params.id, query),
  readOutput: (context, { params, query }) => readOutput(context, params.id, query),
};
