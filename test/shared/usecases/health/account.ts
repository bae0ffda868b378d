import { serviceError } from "../../../../local/service-error.ts";

const QUOTA_NAMES = {
  "L-B99A9384": "Concurrent executions",
  "L-DB2E81BA": "Running On-Demand G and VT instances",
  "L-3819A6DF": "All G and VT Spot Instance Requests",
  "L-417A185B": "Running On-Demand P instances",
  "L-7212CCBC": "All P Spot Instance Requests",
  "L-1216C47A": "Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances",
  "L-34B43A08": "All Standard (A, C, D, H, I, M, R, T, Z) Spot Instance Requests",
};

/** The account around a synthesised stack, in good health until a test changes its `state`. */
export function accountOf(aws) {
  const healthy = { state: "ENABLED", status: "VALID" };
  const state = {
    queues: aws.all("Batch::JobQueue").map((queue) => ({
      ...healthy,
      jobQueueName: queue.JobQueueName,
      computeEnvironmentOrder: [{ order: 1, computeEnvironment: queue.ComputeEnvironmentOrder[0].ComputeEnvironment }],
    })),
    environments: aws.all("Batch::ComputeEnvironment").map(({ id, ComputeResources }) => ({
      ...healthy,
      computeEnvironmentName: id,
      computeEnvironmentArn: `${id}.ComputeEnvironmentArn`,
      computeResources: { type: ComputeResources.Type, instanceTypes: ComputeResources.InstanceTypes },
    })),
    quotas: Object.fromEntries(Object.keys(QUOTA_NAMES).map((code) => [code, 384])),
    deadLetters: 0,
  };
  return {
    state,
    describeJobQueues: async ({ jobQueues }) => ({
      jobQueues: state.queues.filter((queue) => jobQueues?.includes(queue.jobQueueName) ?? true),
    }),
    describeComputeEnvironments: async ({ computeEnvironments }) => ({
      computeEnvironments: state.environments.filter(
        (each) => computeEnvironments?.includes(each.computeEnvironmentArn) ?? true,
      ),
    }),
    async getServiceQuota({ QuotaCode }) {
      if (!(QuotaCode in state.quotas)) throw serviceError("NoSuchResourceException", "There is no such quota.");
      return { Quota: { QuotaCode, QuotaName: QUOTA_NAMES[QuotaCode], Value: state.quotas[QuotaCode] } };
    },
    getQueueAttributes: async () => ({ Attributes: { ApproximateNumberOfMessages: String(state.deadLetters) } }),
  } as any;
}
