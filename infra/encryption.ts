import { Stack } from "aws-cdk-lib";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { type IKey, Key } from "aws-cdk-lib/aws-kms";
import type { Construct } from "constructs";

/** The customer's key. If the app owns its policy, that lets CloudWatch Logs use it; otherwise the owner must. */
export function customerKey(scope: Construct, given: IKey | string | undefined): IKey | undefined {
  if (typeof given === "string") return Key.fromKeyArn(scope, "Key", given.trim());
  const stack = Stack.of(scope);
  const logGroups = `arn:${stack.partition}:logs:${stack.region}:${stack.account}:log-group:*`;
  given?.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal(`logs.${stack.region}.amazonaws.com`)],
      actions: ["kms:Encrypt", "kms:Decrypt", "kms:ReEncrypt*", "kms:GenerateDataKey*", "kms:DescribeKey"],
      resources: ["*"],
      conditions: { ArnLike: { "kms:EncryptionContext:aws:logs:arn": logGroups } },
    }),
  );
  return given;
}

/** These services call KMS as whoever called them. This allows that, and no direct use of the key. */
export function keyUse(
  scope: Construct,
  key: IKey | undefined,
  ...services: ("dynamodb" | "s3" | "logs")[]
): PolicyStatement[] {
  if (!key) return [];
  return services.map(
    (service) =>
      new PolicyStatement({
        actions: ["kms:Decrypt", "kms:GenerateDataKey"],
        resources: [key.keyArn],
        conditions: { StringEquals: { "kms:ViaService": `${service}.${Stack.of(scope).region}.amazonaws.com` } },
      }),
  );
}
