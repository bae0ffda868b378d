import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Context as LambdaContext } from "aws-lambda";
import type { Settings, SettingsPointer } from "../shared/contract/settings.ts";
import { METRICS_NAMESPACE } from "../shared/contract/telemetry.ts";
import type { Services } from "../shared/ports/services.ts";
import { awsClients } from "./aws-clients.ts";
import type { ClientOptions } from "./aws-options.ts";
import { loadSettings, settingsVariable } from "./stored-settings.ts";

type Handler<Event, Result> = (event: Event, context: LambdaContext) => Promise<Result>;

export interface AwsServices<Known> extends Omit<Services, "settings"> {
  settings: Known;
  logger: Logger;
  metrics: Metrics;
}

export function awsServices<Known extends Settings | SettingsPointer>(
  settings: Known,
  options?: ClientOptions,
): AwsServices<Known> {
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
  const { logger, metrics, ...services } = awsServices(settingsVariable());
  let handler: Handler<Event, Result> | undefined;
  return async (event, context) => {
    logger.addContext(context);
    try {
      if (!handler) {
        // One read for each cold start, on the connection that the handler goes on to use. A failure is not kept.
        const settings = await loadSettings(services.dynamo, services.settings);
        // Only these settings name the bucket whose archives go to peers.
        handler = createHandler({ ...services, settings, peers: awsClients(settings).peers });
      }
      return await handler(event, context);
    } finally {
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    }
  };
}
