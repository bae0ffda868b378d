import { CustomResource, Duration, Stack, Tags } from "aws-cdk-lib";
import type { IRole } from "aws-cdk-lib/aws-iam";
import type { IStateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { type HookProperties, STOP_ON_DELETE_TAG } from "../shared/contract/hooks.ts";
import { SETTINGS_ITEM_VARIABLE, type Settings, type SettingsPointer } from "../shared/contract/settings.ts";
import { settingError } from "./config.ts";
import { type FunctionDefaults, Handler } from "./functions.ts";
import { allow } from "./job-roles.ts";
import type { Storage } from "./storage.ts";

/** An update carries both the old and the new settings, escaped, in one 1 MB Lambda event. */
const MOST_BYTES = 200 * 1024;

const HOOK_SECONDS = 900;

/** What CloudFormation cannot do itself: store the settings, and stop executions before their state machine goes. */
export class Hooks extends Construct {
  readonly role: IRole;
  private readonly serviceToken: string;

  constructor(scope: Construct, id: string, defaults: Omit<FunctionDefaults, "environment">, storage: Storage) {
    super(scope, id);
    const { names } = defaults;
    const handler = new Handler(this, "hooks", { ...defaults, environment: {} }, HOOK_SECONDS);
    this.role = handler.role;
    this.serviceToken = handler.function.functionArn;
    allow(this.role, ["dynamodb:PutItem"], [storage.stateTable.tableArn]);
    allow(this.role, ["states:ListTagsForResource", "states:ListExecutions"], [names.stateMachineArn]);
    allow(this.role, ["states:StopExecution"], [names.executionsArn]);
  }

  /**
   * Puts the settings in the state table, since Lambda allows only 4 KB of variables, and gives the variable that
   * names them. Its name is new, so code that is too old to follow it fails before it has done anything.
   */
  store(settings: Settings): Record<string, string> {
    const bytes = Buffer.byteLength(JSON.stringify(settings));
    if (bytes > MOST_BYTES) throw settingError(`they take ${bytes} bytes, and the most is ${MOST_BYTES / 1024} KB`);
    const stack = Stack.of(this);
    const { deployment, aws, stateTable, resolverTimeoutSeconds } = settings;
    const stored = this.add("Settings", { Table: stateTable, Settings: stack.toJsonString(settings) });
    const pointer: SettingsPointer = { deployment, aws, stateTable, resolverTimeoutSeconds, version: stored.ref };
    return { [SETTINGS_ITEM_VARIABLE]: stack.toJsonString(pointer) };
  }

  /** Resources are deleted in the reverse of their order: first the `starters` of executions, then this, then the machine. */
  stopOnDelete(stateMachine: IStateMachine, starters: Construct[]): void {
    Tags.of(stateMachine).add(STOP_ON_DELETE_TAG, "true", {
      includeResourceTypes: ["AWS::StepFunctions::StateMachine"],
    });
    const teardown = this.add("Teardown", { StateMachineArn: stateMachine.stateMachineArn });
    for (const starter of starters) starter.node.addDependency(teardown);
  }

  private add(id: string, properties: HookProperties): CustomResource {
    return new CustomResource(this, id, {
      resourceType: `Custom::Slotwise${id}`,
      serviceToken: this.serviceToken,
      serviceTimeout: Duration.seconds(HOOK_SECONDS + 60),
      properties,
    });
  }
}
