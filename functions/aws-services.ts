import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Context as LambdaContext } from "aws-lambda";
import { SETTINGS_VARIABLE, type Settings } from "../shared/contract/settings.ts";
import { METRICS_NAMESPACE } from "../shared/contract/telemetry.ts";
import type { Services } from "../shared/ports/services.ts";
import { awsClients, type ClientOptions } from "./aws-clients.ts";

type Handler<Event, Result> = (event: Event, context: LambdaContext) => Promise<Result>;

export interface AwsServices extends Services {
  logger: Logger;
  metrics: Metrics;
}

export function awsServices(settings: Settings, options?: ClientOptions): AwsServices {
  const { deployment } = settings;
  const logger = new Logger({ serviceName: "slotwise", persistentKeys: { deployment } });
  const metrics = new Metrics({
    namespace: METRICS_NAMESPACE,
    serviceName: "slotwise",
    defaultDimensions: { deployment },
  });
  return {
    settings,
    ...awsClients(settings, options),
    clock: { now: Date.now, sleep: (milliseconds) => sleep(milliseconds) },
    random: () => Number(randomBytes(8).readBigUInt64BE() >> 11n) / 2 ** 53,
    log: {
      info: (message, fields = {}) => logger.info(message, fields),
      warn: (message, fields = {}) => logger.warn(message, fields),
      error: (message, fields = {}) => logger.error(message, fields),
    },
    count: (metric, value) => void metrics.addMetric(metric, MetricUnit.Count, value),
    logger,
    metrics,
  };
}

/** A Lambda's entry point: the handler on the real services, with its metrics flushed after every invocation. */
export function onLambda<Event, Result>(
  createHandler: (services: Services) => Handler<Event, Result>,
): Handler<Event, Result> {
  const json = process.env[SETTINGS_VARIABLE];
  if (!json) throw new Error(`${SETTINGS_VARIABLE} is not set. The Slotwise construct sets it on each of its Lambdas.`);
  const { logger, metrics, ...services } = awsServices(JSON.parse(json) as Settings);
  const handler = createHandler(services);
  return async (event, context) => {
    logger.addContext(context);
    try {
      return await handler(event, context);
    } finally {
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    }
  };
}
