import type { resultRoutes } from "../../shared/contract/api/result-routes.ts";
import { listSeries, rankRuns } from "../../shared/usecases/query/results.ts";
import type { Operations } from "./operation.ts";

export const resultOperations: Operations<typeof resultRoutes> = {
  getResults: (context, { params, query }) => rankRuns(context, params.id, query),
  getSeries: (context, { params, query }) => listSeries(context, params.id, query),
};
