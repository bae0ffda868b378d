import { Annotations, Stack } from "aws-cdk-lib";
import { Grant } from "aws-cdk-lib/aws-iam";
import { type IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { Api } from "./http-api.ts";

type Resolvers = Record<string, IFunction | string>;

function isInStackOf(scope: Construct, resolver: IFunction | string): resolver is LambdaFunction {
  return resolver instanceof LambdaFunction && Stack.of(resolver) === Stack.of(scope);
}

/** The ARNs with which this stack's resolvers call the API. Lambda names a role's session after its function. */
export function resolverCallers(scope: Construct, resolvers: Resolvers): string[] {
  const { partition, account } = Stack.of(scope);
  return Object.values(resolvers).flatMap((resolver) =>
    isInStackOf(scope, resolver) && resolver.role
      ? `arn:${partition}:sts::${account}:assumed-role/${resolver.role.roleName}/${resolver.functionName}`
      : [],
  );
}

/** Lets users' resolvers call the API, to find, copy and archive tasks. */
export function connectResolvers(scope: Construct, resolvers: Resolvers, api: Api): void {
  for (const [name, resolver] of Object.entries(resolvers)) {
    // From another stack, references in both directions would be a cycle.
    if (isInStackOf(scope, resolver)) {
      resolver.addEnvironment("SLOTWISE_URL", api.url);
      Grant.addToPrincipal({ grantee: resolver, actions: ["execute-api:Invoke"], resourceArns: [api.routesArn("*")] });
    } else if (typeof resolver !== "string") {
      Annotations.of(scope).addInfo(
        `The resolver ${name} is not a function of this stack. To call the API, it needs SLOTWISE_URL and the member policy, and to be added as a user once there are any.`,
      );
    }
  }
}
