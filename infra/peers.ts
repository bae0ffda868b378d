import { AccountPrincipal, ArnPrincipal, type IRole, Role } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { hostedRoutes, newsRoutes } from "../shared/contract/api/hosted-routes.ts";
import type { Route } from "../shared/contract/api/route.ts";
import { uploadRoutes } from "../shared/contract/api/upload-routes.ts";
import { acknowledge } from "./acknowledge.ts";
import type { Config } from "./config.ts";
import type { Api } from "./http-api.ts";
import { allow } from "./job-roles.ts";
import type { Names } from "./names.ts";

/** A role for each partner to assume, since an HTTP API has no resource policy that could let another account in. */
export class Partners extends Construct {
  readonly roles: Record<string, IRole> = {};

  constructor(
    scope: Construct,
    id: string,
    private readonly partners: Config["partners"],
  ) {
    super(scope, id);
    for (const [name, { account, externalId }] of Object.entries(partners)) {
      const assumedBy = account.startsWith("arn:") ? new ArnPrincipal(account) : new AccountPrincipal(account);
      const description = `What the Slotwise of ${name} calls this one as`;
      this.roles[name] = new Role(this, `Role-${name}`, { assumedBy, externalIds: [externalId], description });
    }
    acknowledge(this, { IAM5: "The wildcard stands for the key that a partner gives its job." });
  }

  /** The API comes later than the roles, because its Lambda's settings name them. */
  grantRoutes(api: Api): void {
    for (const [name, role] of Object.entries(this.roles)) {
      const routes = { ...hostedRoutes, ...newsRoutes, ...(this.partners[name]?.wholeRuns && uploadRoutes) };
      const arns = Object.values<Route>(routes).map((route) => api.routeArn(route));
      allow(role, ["execute-api:Invoke"], arns);
    }
  }
}

/** The ARNs that the Lambdas need to reach their peers. */
export interface PeerReach {
  secrets: string[];
  roles: string[];
}

export function peerReachOf({ peers = {}, peerSecrets, peerRoles }: Config, names: Names): PeerReach {
  const declared = Object.values(peers);
  const secrets = [...peerSecrets, ...declared.flatMap(({ tokenSecret }) => tokenSecret ?? [])];
  return {
    secrets: secrets.flatMap((reference) => secretArns(names, reference)),
    roles: [...peerRoles, ...declared.flatMap(({ roleArn }) => roleArn ?? [])],
  };
}

/** A name lacks the six characters that Secrets Manager adds. What starts with a token is taken for a whole ARN. */
function secretArns(names: Names, reference: string): string[] {
  if (/^(arn:|\$\{Token\[)/.test(reference)) return [reference];
  const arn = names.arn("secretsmanager", `secret:${reference.replace(/^secretsmanager:/, "")}`);
  return [arn.endsWith("*") ? arn : `${arn}-??????`];
}
