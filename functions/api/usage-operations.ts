import type { usageRoutes } from "../../shared/contract/api/usage-routes.ts";
import { listBudgets, removeBudget, setBudget } from "../../shared/usecases/money/budget.ts";
import { setPolicy, showPolicy } from "../../shared/usecases/money/policy.ts";
import { reportUsage } from "../../shared/usecases/money/report.ts";
import { readUsage } from "../../shared/usecases/usage/usage.ts";
import type { Operations } from "./operation.ts";

export const usageOperations: Operations<typeof usageRoutes> = {
  getUsage: (context, { query }) => readUsage(context, query),
  getUsageReport: (context, { query }) => reportUsage(context, query),
  getPolicy: showPolicy,
  setPolicy: (context, { body }) => setPolicy(context, body),
  listBudgets: async (context) => ({ budgets: await listBudgets(context) }),
  setBudget: (context, { params, body }) => setBudget(context, params.name, body),
  async removeBudget(context, { params }) {
    await removeBudget(context, params.name);
    return { removed: params.name };
  },
};
