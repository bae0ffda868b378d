import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import { SETTINGS_ITEM_VARIABLE, type Settings, type SettingsPointer } from "../shared/contract/settings.ts";
import type { Services } from "../shared/ports/services.ts";

/** Held all the settings in the first release. CloudFormation changes a Lambda's code and variables one after the other. */
const WHOLE_SETTINGS_VARIABLE = "SLOTWISE_SETTINGS";

type Item = Record<string, AttributeValue>;

function keyOf(version: string): Item {
  return { pk: { S: "deployment-settings" }, sk: { S: version } };
}

/** An item never changes, so during a deployment each Lambda reads the settings that came with its code. */
export function settingsItem(version: string, json: string): Item {
  return { ...keyOf(version), json: { S: json } };
}

export function settingsVariable(): SettingsPointer | Settings {
  const json = process.env[SETTINGS_ITEM_VARIABLE] ?? process.env[WHOLE_SETTINGS_VARIABLE];
  if (json) return JSON.parse(json);
  throw new Error(`${SETTINGS_ITEM_VARIABLE} is not set. The Slotwise construct sets it on each of its Lambdas.`);
}

export async function loadSettings(dynamo: Services["dynamo"], given: SettingsPointer | Settings): Promise<Settings> {
  if (!("version" in given)) return given;
  const { stateTable, version } = given;
  const found = await dynamo?.getItem({ TableName: stateTable, Key: keyOf(version), ConsistentRead: true });
  const json = found?.Item?.json?.S;
  if (json) return JSON.parse(json);
  throw new Error(`The settings ${version} are not in ${stateTable}. A deployment that changes one stores them again.`);
}
