import { Stack } from "aws-cdk-lib";
import { Alarm, type AlarmProps, ComparisonOperator, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { Construct, type IDependable } from "constructs";
import type { Messaging } from "./messaging.ts";
import { addDashboard, type Watched } from "./monitoring-dashboard.ts";
import { ownMetric, PERIOD } from "./monitoring-metrics.ts";

interface MonitoringProps extends Watched {
  messaging: Messaging;
  reconciler: IFunction;
  /** What must exist before silence means anything. */
  after: IDependable[];
}

/** Alarms that notify the topic, and a dashboard. */
export class Monitoring extends Construct {
  readonly alarms: Alarm[] = [];
  readonly dashboardName: string;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    const { names, messaging, reconciler } = props;
    const alarm = (name: string, alarmDescription: string, rule: Pick<AlarmProps, "metric"> & Partial<AlarmProps>) => {
      const made = new Alarm(this, name, {
        alarmName: names.of(name),
        alarmDescription,
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: TreatMissingData.NOT_BREACHING,
        ...rule,
      });
      made.addAlarmAction(new SnsAction(messaging.topic));
      this.alarms.push(made);
      return made;
    };

    alarm("firings-failed", "A schedule could not start its run. `slotwise doctor` says which, and why.", {
      metric: ownMetric(names, "FiringsFailed"),
    });
    alarm("dead-letters", "A firing could not be delivered or handled. `slotwise doctor` says how to read it.", {
      metric: messaging.deadLetters.metricApproximateNumberOfMessagesVisible({ period: PERIOD }),
    });
    alarm("jobs-stuck", "A job has been RUNNABLE for 30 minutes. `slotwise doctor` checks quotas and queues.", {
      metric: ownMetric(names, "JobsStuck", "Maximum"),
    });
    alarm("reconciler-failing", "The reconciler has had errors for 15 minutes. Its log names them.", {
      metric: reconciler.metricErrors({ period: PERIOD }),
      evaluationPeriods: 3,
    });
    // Every pass counts the stuck jobs, even if there are none. Invocations would also count work that is handed over.
    alarm("reconciler-silent", "The reconciler has made no pass for 15 minutes. Check its Tick rule and its log.", {
      metric: ownMetric(names, "JobsStuck", "SampleCount"),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 3,
      treatMissingData: TreatMissingData.BREACHING,
    }).node.addDependency(...props.after);

    // The topic's policy against plain HTTP replaces the default one, which let CloudWatch publish.
    messaging.topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [messaging.topic.topicArn],
        conditions: {
          StringEquals: { "aws:SourceAccount": Stack.of(this).account },
          ArnLike: { "aws:SourceArn": names.arn("cloudwatch", `alarm:${names.prefix}*`) },
        },
      }),
    );
    this.dashboardName = addDashboard(this, props, this.alarms);
  }
}
