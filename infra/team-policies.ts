import { ManagedPolicy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import { keyUse } from "./encryption.ts";
import type { Api } from "./http-api.ts";
import type { Names } from "./names.ts";

/** Policies to attach to teammates' roles. */
export class TeamPolicies extends Construct {
  readonly user: ManagedPolicy;
  readonly member: ManagedPolicy;
  readonly readOnly: ManagedPolicy;

  constructor(scope: Construct, id: string, names: Names, api: Api, bucket: IBucket) {
    super(scope, id);
    const statement = (actions: string[], ...resources: string[]) => new PolicyStatement({ actions, resources });
    const reading = (): PolicyStatement[] => [
      statement(["states:DescribeStateMachine", "states:ListExecutions"], names.stateMachineArn),
      statement(["s3:ListBucket"], bucket.bucketArn),
      statement(["s3:GetObject"], bucket.arnForObjects("outputs/*"), bucket.arnForObjects("logs/*")),
      ...keyUse(this, bucket.encryptionKey, "s3"),
    ];
    this.readOnly = new ManagedPolicy(this, "ReadOnly", {
      description: "See Slotwise's runs, schedules, logs and outputs",
      statements: [statement(["execute-api:Invoke"], api.routesArn("GET")), ...reading()],
    });
    // An execution that is started or stopped by hand passes by the API, and so by its roles.
    this.member = new ManagedPolicy(this, "Member", {
      description: "Use Slotwise through its API, with the role of a named user",
      statements: [statement(["execute-api:Invoke"], api.routesArn("*")), ...reading()],
    });
    this.user = new ManagedPolicy(this, "User", {
      description: "Submit and manage Slotwise's runs, groups, tasks and schedules",
      statements: [
        statement(["execute-api:Invoke"], api.routesArn("*")),
        statement(["states:StartExecution"], names.stateMachineArn),
        // A history holds task tokens, so it is not for readers.
        statement(
          ["states:DescribeExecution", "states:GetExecutionHistory", "states:StopExecution"],
          names.executionsArn,
        ),
        ...reading(),
      ],
    });
    acknowledge(this, { IAM5: "The wildcards stand for this deployment's routes, executions and object keys." });
  }
}
