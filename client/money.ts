import type { Call, Input } from "./call.ts";

export function moneyMethods(call: Call) {
  return {
    policy: {
      get: () => call("getPolicy"),
      /** Changes the given settings. null removes a price. */
      set: (edit: Input<"setPolicy">["body"]) => call("setPolicy", { body: edit }),
    },
    /** GPU hours and estimated dollars over whole days in UTC: by default this month's, by user. */
    usage: (query: Input<"getUsageReport">["query"] = {}) => call("getUsageReport", { query }),
    budgets: {
      list: async () => (await call("listBudgets")).budgets,
      /** Creates a budget, or replaces all of one. */
      set: (name: string, budget: Input<"setBudget">["body"]) => call("setBudget", { params: { name }, body: budget }),
      remove: (name: string) => call("removeBudget", { params: { name } }),
    },
  };
}
