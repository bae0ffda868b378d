import type { ComputeEnvironmentDetail, JobQueueDetail } from "@aws-sdk/client-batch";
import type { ComputeClass, Settings } from "../../contract/settings.ts";
import type { AccountService } from "../services.ts";

/** One of the deployment's Batch queues, as Batch describes it. */
export interface Queue {
  name: string;
  computeClass: ComputeClass;
  spot: boolean;
  detail?: JobQueueDetail;
  environment?: ComputeEnvironmentDetail;
}

/** One page is enough: it holds 100, and a Region allows an account 50 queues. */
export async function describeQueues(account: AccountService, { classes }: Settings): Promise<Queue[]> {
  const queues = classes.flatMap((computeClass) => [
    { name: computeClass.queue, computeClass, spot: false },
    ...(computeClass.spotQueue ? [{ name: computeClass.spotQueue, computeClass, spot: true }] : []),
  ]);
  const { jobQueues = [] } = await account.describeJobQueues({ jobQueues: queues.map(({ name }) => name) });
  const environmentOf = (queue?: JobQueueDetail) => queue?.computeEnvironmentOrder?.[0]?.computeEnvironment;
  const arns = jobQueues.flatMap((queue) => environmentOf(queue) ?? []);
  // An empty list would ask for the whole account's.
  const { computeEnvironments = [] } =
    arns.length > 0 ? await account.describeComputeEnvironments({ computeEnvironments: arns }) : {};
  return queues.map((queue) => {
    const detail = jobQueues.find(({ jobQueueName }) => jobQueueName === queue.name);
    const environment = computeEnvironments.find((each) => each.computeEnvironmentArn === environmentOf(detail));
    return { ...queue, detail, environment };
  });
}
