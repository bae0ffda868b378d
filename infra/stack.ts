import { CfnOutput, Stack, type StackProps } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { SlotwiseProps } from "./props.ts";
import { Slotwise } from "./slotwise.ts";

export interface SlotwiseStackProps extends StackProps {
  readonly slotwise?: SlotwiseProps;
}

/** A stack that holds one deployment, and has its outputs. */
export class SlotwiseStack extends Stack {
  readonly slotwise: Slotwise;

  constructor(scope: Construct, id: string, { slotwise: settings, ...props }: SlotwiseStackProps = {}) {
    super(scope, id, { description: "Slotwise, a serverless scheduler for GPU jobs", ...props });
    const slotwise = new Slotwise(this, "Slotwise", settings);
    // Without this, a deletion would take the scheduler and stop only at the data.
    if (slotwise.deletionProtection) this.terminationProtection = props.terminationProtection ?? true;
    this.slotwise = slotwise;

    const output = (name: string, value: string, description: string) =>
      new CfnOutput(this, name, { value, description });
    output("ApiUrl", slotwise.apiUrl, "Set SLOTWISE_URL to this");
    output("StateMachineArn", slotwise.stateMachine.stateMachineArn, "Start it with a task, a schedule or a spec");
    output("JobRoleArn", slotwise.jobRole.roleArn, "What jobs act as");
    output("ExecutionRoleArn", slotwise.executionRole.roleArn, "What pulls images and reads secrets");
    output("BucketName", slotwise.bucket.bucketName, "Holds outputs, uploads and saved logs");
    output("TopicArn", slotwise.topic.topicArn, "Gets the notifications");
    output("UserPolicyArn", slotwise.userPolicy.managedPolicyArn, "For teammates who submit and manage runs");
    output("MemberPolicyArn", slotwise.memberPolicy.managedPolicyArn, "For named users: the API, without the console");
    output("ReadOnlyPolicyArn", slotwise.readOnlyPolicy.managedPolicyArn, "For teammates who only look");
    for (const [name, { roleArn }] of Object.entries(slotwise.partnerRoles)) {
      output(
        `PartnerRoleArn${name.charAt(0).toUpperCase()}${name.slice(1)}`,
        roleArn,
        `For the --role-arn of ${name}, and the --iam of its user here`,
      );
    }
    if (slotwise.dashboardName) output("DashboardName", slotwise.dashboardName, "In the CloudWatch console");
  }
}
