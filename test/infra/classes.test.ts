import { Stack } from "aws-cdk-lib";
import { RegionInfo } from "aws-cdk-lib/region-info";
import { describe, expect, it } from "vitest";
import { planCapacity } from "../../infra/capacity.ts";
import { readConfig } from "../../infra/config.ts";
import { gpuClassesOf } from "../../infra/regions.ts";
import { effectiveSpec } from "../../shared/rules/spec/effective.ts";
import { place } from "../../shared/rules/spec/placement.ts";
import { newApp, REGION } from "./synthesise.ts";

const GB = 1024;

function classesIn(region, props = {}, stack = new Stack(newApp(), "Team", { env: { region } })) {
  const config = readConfig(props);
  return planCapacity(config, gpuClassesOf(stack, config), region).map((each) => ({ ...each, queue: each.name }));
}

const placed = (spec, props = {}, region = REGION) => place(classesIn(region, props), effectiveSpec(spec, {}), false);

describe("prices", () => {
  it.each([
    [{ gpus: 1 }, "g4dn.xlarge", 0.526],
    [{ gpus: 4, gpuType: "t4" }, "g4dn.12xlarge", 3.912],
    [{ gpus: 1, gpuType: "t4", memory: 200 * GB }, "g4dn.16xlarge", 4.352],
    [{ gpus: 1, memory: 200 * GB }, "g6.16xlarge", 3.3968],
    [{ gpus: 8 }, "g6.48xlarge", 13.3504],
    [{ gpus: 8, gpuType: "l40s" }, "g6e.48xlarge", 30.13118],
    [{ gpus: 8, gpuMemory: 40 * GB }, "p4d.24xlarge", 21.957642],
    [{ gpuType: "h100" }, "p5.4xlarge", 6.88],
    [{ gpus: 2, gpuType: "h100" }, "p5.48xlarge", 55.04],
    [{ gpus: 1, cpus: 16, gpuType: "t4" }, "g4dn.4xlarge", 1.204],
    [{}, "c6i.large", 0.085],
    [{ memory: 100 * GB }, "r6i.4xlarge", 1.008],
  ])("put %j on %s at $%d", (spec, instanceType, hourlyCeiling) => {
    expect(placed(spec)).toMatchObject({ instanceType, hourlyCeiling });
  });

  it("hold maxPrice against the size that the job needs", () => {
    expect(placed({ gpus: 1, maxPrice: 0.526 }).className).toBe("t4");
    expect(() => placed({ gpuType: "t4", memory: 200 * GB, maxPrice: 0.6 })).toThrow(
      "The cheapest is t4 (g4dn.16xlarge) at up to $4.35 an hour",
    );
  });

  it("count the one-GPU H100 only where it is sold, and know the B200", () => {
    expect(placed({ gpuType: "h100" }, {}, "eu-north-1").instanceType).toBe("p5.48xlarge");
    expect(placed({ gpuType: "b200" }, { gpuClasses: { b200: {} } }).hourlyCeiling).toBe(113.9328);
  });

  const own = { instanceFamilies: ["g9"], gpuMemory: "96GB" };
  const host = { gpus: 4, cpus: 48, memory: "192GB" };
  it.each([
    [{ hostPrices: { "g4dn.12xlarge": 4.5 } }, 4.5],
    [{ gpuClasses: { t4: { hourlyPrice: 0.5 } } }, 2],
    [{ gpuClasses: { t4: { hosts: [host] } } }, 3.912],
    [{ gpuClasses: { next: { ...own, hourlyPrice: 2, hosts: [host] } } }, 8],
    [{ gpuClasses: { next: { ...own, hosts: [{ ...host, hourlyPrice: 9 }] } } }, 9],
  ])("can be one's own: %j", (props, price) => {
    expect(placed({ gpus: 4 }, props).hourlyCeiling).toBe(price);
  });
});

describe("nodes", () => {
  it.each([
    [{ nodes: 4, gpus: 8 }, "a100"],
    [{ nodes: 4, gpus: 8, gpuType: "h100" }, "h100"],
    [{ nodes: 64, gpus: 1 }, "t4"],
  ])("%j go to %s, which holds them all", (spec, className) => {
    expect(placed(spec).className).toBe(className);
  });

  it("are refused where no class holds them", () => {
    const spec = { nodes: 4, gpus: 8, gpuType: "l4" };
    expect(() => placed(spec)).toThrow(
      "nodes: no class has the vCPUs for 4 hosts at once: l4 would need 768 and has 256",
    );
    expect(placed(spec, { gpuClasses: { l4: { maxvCpus: 768 } } }).className).toBe("l4");
  });
});

describe("Regions", () => {
  const namesIn = (region, props?) =>
    classesIn(region, props)
      .slice(1)
      .map(({ name }) => name)
      .join(" ");

  it.each([
    ["us-east-1", "t4 l4 a10g l40s a100 h100"],
    ["us-west-1", "t4 h100"],
    ["eu-west-1", "t4 a10g a100"],
    ["ap-southeast-3", "a10g h100"],
    ["ap-southeast-5", "l4"],
    ["eu-central-2", "l4"],
    ["eusc-de-east-1", "l4"],
    ["eu-south-2", "l4 l40s"],
    ["il-central-1", "a10g"],
    ["me-central-1", "l4 a10g l40s"],
  ])("%s gets %s", (region, classes) => {
    expect(namesIn(region)).toBe(classes);
  });

  it.each([
    "ap-south-2",
    "ap-southeast-4",
    "ap-southeast-6",
    "ap-southeast-7",
    "ap-east-2",
    "ca-west-1",
    "mx-central-1",
  ])("%s, which has no GPUs, is refused unless it is for CPU jobs", (region) => {
    expect(() => namesIn(region)).toThrow(`${region} is not known to sell any NVIDIA GPU`);
    expect(namesIn(region, { gpuClasses: {} })).toBe("");
  });

  it("each get a GPU class, or a refusal that says what to set", () => {
    for (const { name } of RegionInfo.regions) {
      let outcome: string;
      try {
        outcome = namesIn(name);
      } catch ({ message }) {
        outcome = message;
      }
      expect(outcome, name).toMatch(new RegExp(`^(t4|l4|a10g)|${name} .*Set gpuClasses`));
    }
  });

  it("refuse a class that is certainly not sold, unless its family is named, and warn of a doubtful one", () => {
    expect(() => namesIn("il-central-1", { gpuClasses: { t4: {} } })).toThrow(
      "not known to sell g4dn. It has g5, p4de",
    );
    expect(namesIn("il-central-1", { gpuClasses: { t4: { instanceFamilies: ["g4dn"] } } })).toBe("t4");
    const stack = new Stack(newApp(), "Team", { env: { region: "eu-west-3" } });
    classesIn("eu-west-3", { gpuClasses: { h100: {} } }, stack);
    expect(stack.node.metadata.find(({ type }) => type === "aws:cdk:warning").data).toContain("not known to sell p5");
  });

  it("that have no T4 are refused by CloudFormation, if the stack names none", () => {
    const app = newApp();
    const stack = new Stack(app, "Team");
    expect(Object.keys(gpuClassesOf(stack, readConfig({})))).toEqual(["t4"]);
    const [{ Assert }] = app.synth().getStackByName("Team").template.Rules.RegionSellsT4.Assertions;
    const [regions, region] = Assert["Fn::Not"][0]["Fn::Contains"];
    expect([regions.length, region]).toEqual([14, { Ref: "AWS::Region" }]);
  });
});
