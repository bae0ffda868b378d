import type { usageRoutes } from "../../shared/contract/api/usage-routes.ts";
import { readUsage } from "../../shared/usecases/usage/usage.ts";
import type { Operations } from "./operation.ts";

export const usageOperations: Operations<typeof usageRoutes> = {
  getUsage: (context, { query }) => readUsage(context, query),
};
