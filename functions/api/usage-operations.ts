import type { usageRoutes } from "../../shared/api/usage-routes.ts";
import { readUsage } from "../../shared/usage/usage.ts";
import type { Operations } from "./operation.ts";

export const usageOperations: Operations<typeof usageRoutes> = {
  getUsage: (context, { query }) => readUsage(context, query),
};
