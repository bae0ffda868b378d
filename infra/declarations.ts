import { CustomResource, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Provider } from "aws-cdk-lib/custom-resources";
import { Construct } from "constructs";
import { messageOf, unknownName } from "../shared/contract/errors.ts";
import { applySchema, type DeclarationsInput, MOST_DECLARATIONS } from "../shared/contract/schema/apply.ts";
import type { ScheduleDefinition } from "../shared/contract/schema/schedule.ts";
import { readRule } from "../shared/rules/schedules/rule.ts";
import { acknowledge } from "./acknowledge.ts";
import { type Config, checked, settingError } from "./config.ts";
import { functionHome } from "./functions.ts";

/** How CDK spells a value that only CloudFormation will know. */
const TOKEN = /\$\{Token\[[^\]]*\]\}/g;

/** An update carries both the old and the new declarations, escaped, in one 1 MB Lambda event. */
const MOST_BYTES = 200 * 1024;

/** The maps of an `apply` file among the props, as they were given, or undefined if they declare nothing. */
export function declarationsOf({ groups, limits, tasks, schedules, resolvers }: Config): DeclarationsInput | undefined {
  const given = { groups, limits, tasks, schedules };
  const json = JSON.stringify(given);
  // What only CloudFormation will know is checked when it is applied. Meanwhile this passes for an image or a secret.
  const declarations = checked(applySchema, JSON.parse(json.replace(TOKEN, "ssm:deferred")));

  const count = Object.values(declarations).reduce((sum, map) => sum + Object.keys(map).length, 0);
  if (count > MOST_DECLARATIONS || Buffer.byteLength(json) > MOST_BYTES) {
    throw settingError(
      `groups, limits, tasks and schedules may hold ${MOST_DECLARATIONS} entries and ${MOST_BYTES / 1024} KB in all. ` +
        "Use slotwise apply for the rest.",
    );
  }
  for (const [name, schedule] of Object.entries(declarations.schedules ?? {})) {
    try {
      checkSchedule(schedule, Object.keys(resolvers));
    } catch (error) {
      throw settingError(`schedules.${name}: ${messageOf(error)}`);
    }
  }
  return count > 0 ? (given as DeclarationsInput) : undefined;
}

/** What can be known without the table. The deployment checks the rest, and rolls back if it fails. */
function checkSchedule(schedule: ScheduleDefinition, resolvers: string[]): void {
  const { resolver, cron, every, at } = schedule;
  if (resolver !== undefined && !resolvers.includes(resolver)) throw unknownName("resolver", resolver, resolvers);
  if ((cron ?? every ?? at) !== undefined) readRule(schedule, Date.now());
}

/** Applies declarations whenever a deployment changes them. */
export class Declared extends Construct {
  constructor(scope: Construct, id: string, declarations: object, handler: IFunction, retention: RetentionDays) {
    super(scope, id);
    const { logGroup, role } = functionHome(this, retention);
    const provider = new Provider(this, "Provider", { onEventHandler: handler, frameworkOnEventRole: role, logGroup });
    acknowledge(this, {
      IAM5: "CDK's provider may invoke any version of the one function that it fronts.",
      L1: "CDK chooses its provider's runtime.",
    });
    new CustomResource(this, "Resource", {
      resourceType: "Custom::SlotwiseDeclarations",
      serviceToken: provider.serviceToken,
      // As one string, because CloudFormation would drop nulls and turn numbers into text.
      properties: { Declarations: Stack.of(this).toJsonString(declarations) },
    });
  }
}
