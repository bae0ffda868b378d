import { planKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import type { Plan } from "../../rules/sets/plan.ts";

export const plans = new Table<Plan>();

/** Gives the plan that counts. An earlier try's is written again, so that it is not deleted as abandoned. */
export async function storePlan(ports: TablePorts, plan: Plan): Promise<Plan> {
  if (await plans.write(ports, planKey(plan.id), plan, undefined)) return plan;
  return (await plans.update(ports, planKey(plan.id), (earlier) => earlier ?? plan)).after?.value ?? plan;
}

export async function readPlan(ports: TablePorts, id: string): Promise<Plan | undefined> {
  return (await plans.get(ports, planKey(id)))?.value;
}
