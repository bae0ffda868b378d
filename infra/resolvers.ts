import { Annotations, Stack } from "aws-cdk-lib";
import { Grant } from "aws-cdk-lib/aws-iam";
import { type IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { Api } from "./http-api.ts";

/** Lets users' resolvers call the API, to find, copy and archive tasks. */
export function connectResolvers(scope: Construct, resolvers: Record<string, IFunction | string>, api: Api): void {
  for (const [name, resolver] of Object.entries(resolvers)) {
    if (typeof resolver === "string") continue;
    // From another stack, references in both directions would be a cycle.
    if (resolver instanceof LambdaFunction && Stack.of(resolver) === Stack.of(scope)) {
      resolver.addEnvironment("SLOTWISE_URL", api.url);
      Grant.addToPrincipal({ grantee: resolver, actions: ["execute-api:Invoke"], resourceArns: [api.routesArn("*")] });
    } else {
      Annotations.of(scope).addInfo(
        `The resolver ${name} is not a function of this stack. If it calls the API, give it SLOTWISE_URL and the user policy.`,
      );
    }
  }
}
