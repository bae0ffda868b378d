import type { Settings } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import type { Queue } from "../../ports/batch/queues.ts";
import { orElse, problem, type Result } from "../../rules/finding.ts";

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
  detail: Queue["detail" | "environment"],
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
