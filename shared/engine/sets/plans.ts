import type { Key, Store } from "../../ports/table.ts";
import { Table } from "../../ports/table.ts";
import type { Plan } from "../../rules/sets/plan.ts";
import { partOf } from "../runs/store.ts";

export const plans = new Table<Plan>();

export function planKey(id: string): Key {
  return { pk: partOf("plan", id), sk: "plan" };
}

/** Gives the plan that counts. An earlier try's is written again, so that it is not deleted as abandoned. */
export async function storePlan(store: Store, plan: Plan): Promise<Plan> {
  if (await plans.write(store, planKey(plan.id), plan, undefined)) return plan;
  return (await plans.update(store, planKey(plan.id), (earlier) => earlier ?? plan)).after?.value ?? plan;
}

export async function readPlan(store: Store, id: string): Promise<Plan | undefined> {
  return (await plans.get(store, planKey(id)))?.value;
}
