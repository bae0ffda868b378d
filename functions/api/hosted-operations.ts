import type { hostedRoutes } from "../../shared/contract/api/hosted-routes.ts";
import { greet, pullHosted } from "../../shared/usecases/hosting/answer.ts";
import { reserveHosted } from "../../shared/usecases/hosting/reserve.ts";
import {
  listHostedOutputs,
  readHostedLog,
  readHostedOutput,
  readHostedReports,
} from "../../shared/usecases/hosting/results.ts";
import { startHosted, stopHosted } from "../../shared/usecases/hosting/steer.ts";
import type { Operations } from "./operation.ts";

export const hostedOperations: Operations<typeof hostedRoutes> = {
  greet: (context, { principal }) => greet(context, principal),
  reserveHosted: (context, { principal, params, body }) => reserveHosted(context, principal, params.key, body),
  startHosted: (context, { principal, params, body }) => startHosted(context, principal, params.key, body.parties),
  stopHosted: (context, { principal, params, body }) => stopHosted(context, principal, params.key, body.reason),
  pullHosted: async (context, { principal, body }) => ({ jobs: await pullHosted(context, principal, body.keys) }),
  readHostedLog: (context, { principal, params, query }) => readHostedLog(context, principal, params.key, query),
  readHostedReports: (context, { principal, params }) => readHostedReports(context, principal, params.key),
  listHostedOutputs: (context, { principal, params, query }) =>
    listHostedOutputs(context, principal, params.key, query),
  readHostedOutput: (context, { principal, params, query }) => readHostedOutput(context, principal, params.key, query),
};
