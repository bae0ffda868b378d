import { CustomResource, Stack } from "aws-cdk-lib";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import { Provider } from "aws-cdk-lib/custom-resources";
import { Construct } from "constructs";
import { messageOf, unknownName } from "../shared/contract/errors.ts";
import {
  applySchema,
  countDeclarations,
  type Declarations,
  type DeclarationsInput,
  MOST_DECLARATIONS,
} from "../shared/contract/schema/apply.ts";
import type { ScheduleDefinition } from "../shared/contract/schema/schedule.ts";
import type { ComputeClass } from "../shared/contract/settings.ts";
import { DEFAULT_POLICY } from "../shared/rules/money/policy.ts";
import { editedPolicy } from "../shared/rules/money/policy-edit.ts";
import { gpuTypesOf } from "../shared/rules/money/rates.ts";
import { checkedUsers, withDeclaredUsers } from "../shared/rules/people/directory.ts";
import { SYSTEM } from "../shared/rules/people/principal.ts";
import { readRule } from "../shared/rules/schedules/rule.ts";
import { acknowledge } from "./acknowledge.ts";
import { type Config, checked, settingError } from "./config.ts";
import { functionHome } from "./functions.ts";

/** How CDK spells a value that only CloudFormation will know. */
const TOKEN = /\$\{Token\[[^\]]*\]\}/g;

/** An update carries both the old and the new declarations, escaped, in one 1 MB Lambda event. */
const MOST_BYTES = 200 * 1024;

/** The parts of an `apply` file among the props, as they were given, or undefined if they declare nothing. */
export function declarationsOf(config: Config, classes: ComputeClass[]): DeclarationsInput | undefined {
  const { peers, groups, limits, tasks, schedules, users, policy, budgets } = config;
  const given = { peers, groups, limits, tasks, schedules, users, policy, budgets };
  // What only CloudFormation will know is checked when it is applied. Meanwhile it passes for an image or a secret,
  // and in a user for an ARN of its own. `config.ts` has checked the peers.
  const declarations = checked(applySchema, {
    ...withStandIns({ ...given, peers: undefined }, "ssm:deferred"),
    ...withStandIns({ users }, "arn:$&"),
  });

  const count = countDeclarations({ ...declarations, peers });
  if (count > MOST_DECLARATIONS || Buffer.byteLength(JSON.stringify(given)) > MOST_BYTES) {
    throw settingError(
      `${Object.keys(given).join(", ")} may hold ${MOST_DECLARATIONS} entries and ${MOST_BYTES / 1024} KB in all. ` +
        "Use slotwise apply for the rest.",
    );
  }
  for (const [name, schedule] of Object.entries(declarations.schedules ?? {}))
    checkSetting(`schedules.${name}`, () => checkSchedule(schedule, Object.keys(config.resolvers)));
  checkSetting("users", () => checkUsers(declarations, config.admins));
  const gpuTypes = gpuTypesOf({ classes, gpuPrices: {} });
  checkSetting("policy", () => editedPolicy(DEFAULT_POLICY, declarations.policy ?? {}, gpuTypes));
  return count > 0 ? (given as DeclarationsInput) : undefined;
}

function withStandIns(given: object, standIn: string): object {
  return JSON.parse(JSON.stringify(given).replace(TOKEN, standIn));
}

function checkSetting(path: string, check: () => unknown): void {
  try {
    check();
  } catch (error) {
    throw settingError(`${path}: ${messageOf(error)}`);
  }
}

/** As on a first deployment, since nothing here can see which admins the table has. A resolver is no way back in. */
function checkUsers({ users = {} }: Declarations, admins: string[]): void {
  const names = Object.keys(users);
  if (names.length > 0) checkedUsers({ hostProcesses: false, admins }, SYSTEM, withDeclaredUsers([], users, 0), names);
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
