import type { logRoutes } from "../../shared/contract/api/log-routes.ts";
import { readLogs } from "../../shared/usecases/query/logs.ts";
import type { Operations } from "./operation.ts";

export const logOperations: Operations<typeof logRoutes> = {
  getLogs: (context, { params, query }) => readLogs(context, params.id, query),
};
