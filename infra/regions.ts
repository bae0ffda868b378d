import { Annotations, Aws, CfnRule, Fn, Stack, Token } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { FAMILIES, REGIONS } from "./catalogue.ts";
import { type Config, settingError } from "./config.ts";

// Batch refuses a family that the Region does not sell, which fails the whole stack.

/** Each class takes two of the 50 queues that an account has in a Region, so the dearest must be asked for. */
const USUAL_CLASSES = ["t4", "l4", "a10g", "l40s", "a100", "h100"];

const MOST_WIDELY_SOLD = "g4dn";

export function familyOfClass(name: string): string | undefined {
  return [...FAMILIES].find(([, family]) => family.gpu === name)?.[0];
}

/** The classes that were asked for, or else the usual ones that the stack's Region sells. */
export function gpuClassesOf(scope: Construct, { gpuClasses }: Config): NonNullable<Config["gpuClasses"]> {
  const { region } = Stack.of(scope);
  const sold = REGIONS.get(region);
  if (gpuClasses) {
    for (const [name, { instanceFamilies }] of Object.entries(gpuClasses)) {
      // Whoever names the families knows better than a catalogue, which ages.
      if (sold && !instanceFamilies) checkSold(scope, name, region, sold);
    }
    return gpuClasses;
  }
  if (Token.isUnresolved(region)) {
    refuseRegionsWithoutT4(scope);
    return { t4: {} };
  }
  const mend = "Set gpuClasses to what it sells, or to {} for CPU jobs only";
  if (!sold) throw settingError(`gpuClasses: Slotwise does not know which GPUs ${region} sells. ${mend}`);
  if (sold.length === 0) throw settingError(`gpuClasses: ${region} is not known to sell any NVIDIA GPU. ${mend}`);
  const usual = USUAL_CLASSES.filter((name) => sold.includes(familyOfClass(name) ?? ""));
  return Object.fromEntries(usual.map((name) => [name, {}]));
}

function checkSold(scope: Construct, name: string, region: string, sold: string[]): void {
  const family = familyOfClass(name);
  if (!family || sold.includes(family)) return;
  const message = `gpuClasses.${name}: ${region} is not known to sell ${family}. It has ${sold.join(", ") || "no NVIDIA GPU"}`;
  const mend = `If it does by now, set instanceFamilies to ["${family}"]`;
  if (sold.length === 0 || family === MOST_WIDELY_SOLD) throw settingError(`${message}. ${mend}`);
  Annotations.of(scope).addWarningV2("slotwise:family-not-sold", `${message}. ${mend}.`);
}

/** CloudFormation checks a rule before it creates anything. */
function refuseRegionsWithoutT4(scope: Construct): void {
  const without = [...REGIONS].flatMap(([region, sold]) => (sold.includes(MOST_WIDELY_SOLD) ? [] : [region]));
  new CfnRule(scope, "RegionSellsT4").addAssertion(
    Fn.conditionNot(Fn.conditionContains(without, Aws.REGION)),
    "This Region does not sell the T4, Slotwise's default GPU. Give the stack a Region in env, or set gpuClasses.",
  );
}
