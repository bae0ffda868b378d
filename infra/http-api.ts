import { RemovalPolicy } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { HttpApi, HttpMethod, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import type { Route } from "../shared/contract/api/route.ts";
import { routes } from "../shared/contract/api/routes.ts";
import type { Names } from "./names.ts";

const ACCESS_LOG = {
  requestId: "$context.requestId",
  time: "$context.requestTime",
  caller: "$context.identity.userArn",
  sourceIp: "$context.identity.sourceIp",
  method: "$context.httpMethod",
  path: "$context.path",
  status: "$context.status",
  latency: "$context.responseLatency",
  error: "$context.integrationErrorMessage",
};

/** The HTTP API, with IAM on every route. */
export class Api extends Construct {
  readonly url: string;
  readonly id: string;
  private readonly api: HttpApi;

  constructor(
    scope: Construct,
    id: string,
    private readonly names: Names,
    handler: IFunction,
    retention: RetentionDays,
  ) {
    super(scope, id);
    this.api = new HttpApi(this, "Http", {
      apiName: names.of("api"),
      createDefaultStage: false,
      defaultAuthorizer: new HttpIamAuthorizer(),
    });
    this.url = this.api.apiEndpoint;
    this.id = this.api.apiId;

    const accessLogs = new LogGroup(this, "AccessLogs", { retention, removalPolicy: RemovalPolicy.DESTROY });
    new HttpStage(this, "Stage", {
      httpApi: this.api,
      autoDeploy: true,
      throttle: { rateLimit: 200, burstLimit: 400 },
      accessLogSettings: {
        destination: new LogGroupLogDestination(accessLogs),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });

    // A permission for each route would outgrow the 20 KB that Lambda allows a function's policy.
    const integration = new HttpLambdaIntegration("Handler", handler, { scopePermissionToRoute: false });
    for (const { method, path } of Object.values<Route>(routes)) {
      this.api.addRoutes({ path, methods: [HttpMethod[method]], integration });
    }
  }

  routeArn({ method, path }: Route): string {
    return this.names.arn("execute-api", `${this.api.apiId}/$default/${method}${path.replace(/\{\w+\}/g, "*")}`);
  }

  /** The stage is spelled out, because a `*` there would also match a method and the start of a path. */
  routesArn(method: "GET" | "*"): string {
    return this.names.arn("execute-api", `${this.api.apiId}/$default/${method}/v1/*`);
  }
}
