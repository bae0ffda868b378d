import { Stack } from "aws-cdk-lib";
import {
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  type IMetric,
  Metric,
} from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { IStateMachine } from "aws-cdk-lib/aws-stepfunctions";
import type { Construct } from "constructs";
import { ownMetric, PERIOD } from "./monitoring-metrics.ts";
import type { Names } from "./names.ts";

export interface Watched {
  names: Names;
  functions: Map<string, IFunction>;
  stateMachine: IStateMachine;
  deadLetters: IQueue;
  apiId: string;
}

/** Returns its name. It has no Logs Insights widget, as those bill for each look. */
export function addDashboard(scope: Construct, watched: Watched, alarms: IAlarm[]): string {
  const { names, functions, stateMachine, deadLetters, apiId } = watched;
  const graph = (title: string, ...left: IMetric[]) =>
    new GraphWidget({ title, left, width: 8, period: PERIOD, leftYAxis: { min: 0 } });
  const own = (...metrics: Parameters<typeof ownMetric>[1][]) => metrics.map((metric) => ownMetric(names, metric));
  const perLambda = (metricName: string, statistic: string) =>
    [...functions].map(([label, lambda]) => lambda.metric(metricName, { label, statistic }));
  const api = (metricName: string) =>
    new Metric({ namespace: "AWS/ApiGateway", metricName, dimensionsMap: { ApiId: apiId }, statistic: "Sum" });

  // Dashboards have one namespace for all of an account's Regions.
  const dashboardName = names.of(Stack.of(scope).region);
  new Dashboard(scope, "Dashboard", {
    dashboardName,
    start: "-P1D",
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms, width: 24, height: 2 })],
      [
        graph("Runs", ...own("RunsStarted", "RunsSucceeded", "RunsFailed")),
        graph("Capacity", ownMetric(names, "JobsStuck", "Maximum"), ...own("HostsLost")),
        graph("Firings", ...own("FiringsFailed"), deadLetters.metricApproximateNumberOfMessagesVisible()),
      ],
      [
        graph("Lambda errors", ...perLambda("Errors", "Sum")),
        graph("Lambda throttles", ...perLambda("Throttles", "Sum")),
        graph("Lambda duration, p99", ...perLambda("Duration", "p99")),
      ],
      [
        graph("API requests", ...["Count", "4xx", "5xx"].map(api)),
        graph("Executions", stateMachine.metricStarted(), stateMachine.metricThrottled()),
      ],
    ],
  });
  return dashboardName;
}
