import { Duration } from "aws-cdk-lib";
import { Metric as CloudWatchMetric } from "aws-cdk-lib/aws-cloudwatch";
import { METRICS_NAMESPACE, type Metric } from "../shared/contract/telemetry.ts";
import type { Names } from "./names.ts";

export const PERIOD = Duration.minutes(5);

/** One of the metrics that the Lambdas write to their logs. CloudWatch finds it only by all of its dimensions. */
export function ownMetric({ deployment }: Names, metricName: Metric, statistic = "Sum"): CloudWatchMetric {
  const dimensionsMap = { service: "slotwise", deployment };
  return new CloudWatchMetric({ namespace: METRICS_NAMESPACE, metricName, dimensionsMap, statistic, period: PERIOD });
}
