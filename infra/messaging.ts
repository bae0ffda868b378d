import { Duration, Stack } from "aws-cdk-lib";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { CfnScheduleGroup } from "aws-cdk-lib/aws-scheduler";
import { Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import { allow } from "./job-roles.ts";
import type { Names } from "./names.ts";

/** How firings come in and notifications go out. */
export class Messaging extends Construct {
  readonly topic: Topic;
  /** Firings that could not be delivered to the resolver Lambda, or that it failed on every try. */
  readonly deadLetters: Queue;
  readonly schedulerRole: Role;

  constructor(scope: Construct, id: string, names: Names, emails: string[]) {
    super(scope, id);
    this.topic = new Topic(this, "Topic", {
      topicName: names.topic,
      displayName: "Slotwise",
      enforceSSL: true,
    });
    for (const email of new Set(emails)) this.topic.addSubscription(new EmailSubscription(email));

    this.deadLetters = new Queue(this, "DeadLetters", {
      queueName: names.deadLetters,
      retentionPeriod: Duration.days(14),
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
    });
    acknowledge(this.deadLetters, { SQS3: "This is the dead-letter queue." });

    // Deleting a group deletes its schedules, so `cdk destroy` also removes those made at run time.
    const group = new CfnScheduleGroup(this, "Schedules", { name: names.scheduleGroup });
    this.schedulerRole = new Role(this, "SchedulerRole", {
      assumedBy: new ServicePrincipal("scheduler.amazonaws.com", {
        conditions: { StringEquals: { "aws:SourceAccount": Stack.of(this).account, "aws:SourceArn": group.attrArn } },
      }),
    });
    allow(this.schedulerRole, ["lambda:InvokeFunction"], [names.functionArn("resolver")]);
    allow(this.schedulerRole, ["sqs:SendMessage"], [this.deadLetters.queueArn]);
  }
}
