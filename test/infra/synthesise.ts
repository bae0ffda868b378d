import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { AwsSolutionsChecks } from "cdk-nag";
import { Slotwise } from "../../infra/index.ts";
import { fileFolder } from "../support/file-folder.ts";

export const ACCOUNT = "123456789012";
export const REGION = "us-east-1";

export const VALIDATION = "@aws-cdk/core:validateAgainstDefaultRules";

export function newApp(context = {}) {
  return new App({
    outdir: fileFolder(),
    stackTraces: false,
    treeMetadata: false,
    // It takes seconds to load, and without this flag of cdk.json it only warns.
    builtinCloudFormationValidation: context[VALIDATION] === true,
    context: { "aws:cdk:disable-asset-staging": true, ...context },
  });
}

export function construct(props, env: object = { region: REGION }) {
  return new Slotwise(new Stack(newApp(), "Team", { env }), "Slotwise", props);
}

/**
 * The template as CloudFormation would complete it. A resource's reference is its logical id, and `ID.ATTRIBUTE`,
 * unless `nameOf` has a better one.
 */
export function deployed(stack, nameOf = (_resource, _id, _attribute?): string | undefined => undefined) {
  // This also refuses a template whose resources depend on each other in a circle.
  const template = Template.fromStack(stack).toJSON();
  const refer = (...path) => nameOf(template.Resources[path[0]] ?? {}, path[0], path[1]) ?? path.join(".");
  const resources = Object.entries<any>(complete(template.Resources, refer)).map(([id, { Properties, ...rest }]) => ({
    id,
    ...rest,
    ...Properties,
    Type: rest.Type,
  }));
  const all = (type) => resources.filter((resource) => resource.Type === `AWS::${type}` || resource.Type === type);
  const lambda = (name) => all("Lambda::Function").find((fn) => fn.Description === `Slotwise ${name}`);
  const statements = (roleArn) =>
    all("IAM::Policy")
      .filter((policy) => policy.Roles.some((role) => refer(role, "Arn") === roleArn))
      .flatMap((policy) => policy.PolicyDocument.Statement);
  return {
    template,
    resources,
    all,
    lambda,
    statements,
    settings: JSON.parse(all("Custom::SlotwiseSettings")[0].Settings),
  };
}

const PSEUDO = { "AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT };

function complete(value, refer) {
  const inner = (part) => complete(part, refer);
  if (Array.isArray(value)) return value.map(inner);
  if (typeof value !== "object" || value === null) return value;
  if (value.Ref) return PSEUDO[value.Ref] ?? refer(value.Ref);
  if (value["Fn::GetAtt"]) return refer(...value["Fn::GetAtt"]);
  if (value["Fn::Join"]) return value["Fn::Join"][1].map(inner).join(value["Fn::Join"][0]);
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part)]));
}

/** Whether IAM statements allow a call. `keys` holds the request's condition keys. */
export function allows(statements, action, resource, keys = {}) {
  const matches = (patterns, value) =>
    [patterns].flat().some((pattern) => {
      const source = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
      return new RegExp(`^${source.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(value);
    });
  return statements.some(({ Effect, Action, Resource, Condition: { StringEquals = {}, ...others } = {} }) => {
    if (Effect !== "Allow" || Object.keys(others).length > 0) throw new Error(`cannot judge a statement on ${Action}`);
    const conditionsHold = Object.entries(StringEquals).every(([key, wanted]) => keys[key] === wanted);
    return matches(Action, action) && matches(Resource, resource) && conditionsHold;
  });
}

export function arn(service, resource) {
  return `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
}

export const HANDLERS = ["api", "resolver", "run-step", "job-events", "reports", "reconciler"];

export function nagFindings(scope) {
  const { violations } = new AwsSolutionsChecks(scope.node.root).validateScope(scope);
  return violations.map((each) => `${each.ruleName} ${each.violatingResources.map((r) => r.constructPath)}`);
}
