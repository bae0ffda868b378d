import type { AccountService } from "../../ports/services.ts";
import { ok, type Result, warning } from "../../rules/finding.ts";

const CONCURRENCY_QUOTA = "L-B99A9384";
/** A new account may have 10. Each start and end of a job takes a few invocations, and a sweep starts many at once. */
const ENOUGH_CONCURRENCY = 100;
/** For each of job queues and compute environments, in a Region. It cannot be raised. */
const BATCH_QUOTA = 50;
/** One for On-Demand and one for Spot. */
const QUEUES_OF_A_CLASS = 2;

export async function checkConcurrency(account: AccountService, region: string): Promise<Result[]> {
  const { Quota } = await account.getServiceQuota({ ServiceCode: "lambda", QuotaCode: CONCURRENCY_QUOTA });
  if (Quota?.Value === undefined) throw new Error("Service Quotas gave no value");
  const summary = `${Quota.Value} Lambdas may run at once`;
  if (Quota.Value >= ENOUGH_CONCURRENCY) return [ok(`${summary}.`)];
  const request = `aws service-quotas request-service-quota-increase --service-code lambda --quota-code ${CONCURRENCY_QUOTA} --desired-value 1000 --region ${region}`;
  return [
    warning(`Only ${summary}, so a sweep starts slowly and requests are throttled.`, `Ask for more: \`${request}\``),
  ];
}

export async function checkBatchRoom(account: AccountService): Promise<Result[]> {
  const [{ jobQueues = [] }, { computeEnvironments = [] }] = await Promise.all([
    account.describeJobQueues({}),
    account.describeComputeEnvironments({}),
  ]);
  const summary = `The Region has ${jobQueues.length} job queues and ${computeEnvironments.length} compute environments, of ${BATCH_QUOTA} each`;
  if (Math.max(jobQueues.length, computeEnvironments.length) + QUEUES_OF_A_CLASS <= BATCH_QUOTA)
    return [ok(`${summary}.`)];
  return [warning(`${summary}, so a deploy that adds a class fails.`, "Remove a class, or set its `spot` to false.")];
}
