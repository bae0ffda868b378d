import type { ComputeEnvironmentDetail, JobQueueDetail } from "@aws-sdk/client-batch";
import type { ComputeClass, Settings } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import type { AccountService } from "../../ports/services.ts";
import { orElse, problem, type Result } from "../../rules/finding.ts";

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

export function checkQueues(queues: Queue[], { aws: { region } }: Settings): Result[] {
  const results = queues.flatMap(({ name, detail, environment }) => {
    const inQueue = faultOf("job queue", name, detail, region);
    if (!detail) return inQueue;
    const environmentName = environment?.computeEnvironmentName ?? `of ${name}`;
    return [...inQueue, ...faultOf("compute environment", environmentName, environment, region)];
  });
  return orElse(results, `${counted(queues.length, "queue")} and their compute environments are valid and enabled.`);
}

function faultOf(
  kind: "job queue" | "compute environment",
  name: string,
  detail: JobQueueDetail | ComputeEnvironmentDetail | undefined,
  region: string,
): Result[] {
  if (!detail || detail.status === "DELETED" || detail.status === "DELETING") {
    const mend = "Take its class out of the settings and deploy, then put it back and deploy again.";
    return [problem(`The ${kind} ${name} has been deleted.`, mend)];
  }
  const word = kind.replace(" ", "-");
  const enable = `\`aws batch update-${word} --${word} ${name} --state ENABLED --region ${region}\``;
  if (detail.status === "INVALID") {
    const mend = `Mend what the reason names, in the settings or the account, and deploy. Then ${enable} makes Batch look again.`;
    return [problem(`The ${kind} ${name} is invalid: ${detail.statusReason ?? "Batch gives no reason"}`, mend)];
  }
  return detail.state === "DISABLED" ? [problem(`The ${kind} ${name} is disabled.`, `${enable} enables it.`)] : [];
}
