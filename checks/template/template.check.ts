import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { RegionInfo } from "aws-cdk-lib/region-info";
import { expect, it } from "vitest";
import { REGIONS } from "../../infra/catalogue.ts";
import { SlotwiseStack } from "../../infra/index.ts";
import { withEverySetting } from "../../test/infra/every-setting.ts";
import { nagFindings, newApp, REGION, VALIDATION } from "../../test/infra/synthesise.ts";
import { REPLACED_BY } from "../release/compare/template.ts";
import { createOnlyProperties, lint } from "./cfn-lint.ts";

// CDK's own validation is slow, and `npm test` does it for the usual stack.
const context = { ...JSON.parse(readFileSync("cdk.json", "utf8")).context, [VALIDATION]: false };

/** Dashboards took tags after this cfn-lint was made. CDK's newer schemas, which check the same template, have them. */
const OUTDATED = /^E3002 Resources\/\w+Dashboard\w+\/Properties\/Tags:/;

function fileOf(stack, template = Template.fromStack(stack).toJSON()) {
  const file = join(stack.node.root.outdir, "linted.json");
  writeFileSync(file, JSON.stringify(template));
  return file;
}

it("passes cdk-nag and cfn-lint with no settings, with no Region, and with every setting", () => {
  const usual = new SlotwiseStack(newApp(context), "Slotwise", { env: { region: REGION } });
  const anywhere = new SlotwiseStack(newApp(context), "Slotwise");
  const full = withEverySetting(
    new Stack(newApp({ ...context, [VALIDATION]: true }), "Team", { env: { region: REGION } }),
  );
  const files = [usual, anywhere, Stack.of(full)].map((stack) => fileOf(stack));
  expect([usual, anywhere, full].flatMap(nagFindings)).toEqual([]);
  expect(lint(files, [REGION]).filter((line) => !OUTDATED.test(line))).toEqual([]);
});

it("would fail on a misspelt property", () => {
  const stack = new SlotwiseStack(newApp(), "Slotwise", { slotwise: { gpuClasses: {} } });
  const template = JSON.stringify(Template.fromStack(stack).toJSON()).replace('"MinvCpus"', '"MinCpus"');
  expect(lint([fileOf(stack, JSON.parse(template))], [REGION])).toEqual([expect.stringContaining("MinCpus")]);
});

it.each(RegionInfo.regions.map(({ name }) => name))("synthesises or says what to set in %s", (region) => {
  const app = newApp(context);
  const make = () => new SlotwiseStack(app, "Slotwise", { env: { region } });
  const sold = REGIONS.get(region) ?? [];
  if (sold.length === 0) return expect(make).toThrow(new RegExp(`${region} .*Set gpuClasses`));
  const environments = Object.values(Template.fromStack(make()).findResources("AWS::Batch::ComputeEnvironment"));
  const families = new Set(environments.flatMap(({ Properties }) => Properties.ComputeResources.InstanceTypes));
  expect(families.size).toBeGreaterThan(1);
  expect([...families].filter((family) => !sold.includes(family))).toEqual(["default_x86_64"]);
});

it("judges an upgrade by every create-only property in CloudFormation's schemas", () => {
  const types = Object.keys(REPLACED_BY).filter((type) => type.startsWith("AWS::"));
  const missed = Object.entries(createOnlyProperties(types)).flatMap(([type, names]) =>
    names.filter((name) => !REPLACED_BY[type].includes(name)).map((name) => `${type} ${name}`),
  );
  expect(missed).toEqual([]);
});
