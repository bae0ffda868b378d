import { beforeAll, expect, it } from "vitest";
import { parse } from "yaml";
import { planCapacity } from "../../infra/capacity.ts";
import { readConfig } from "../../infra/config.ts";
import { cli } from "../support/cli.ts";
import { startHarness, useLocal } from "../support/local.ts";

let onAws: Awaited<ReturnType<typeof startHarness>>;
beforeAll(async () => {
  const classes = planCapacity(readConfig({}), { l4: { spotCeiling: 50 }, a100: {} }, "us-east-1").map((each) => ({
    ...each,
    queue: each.name,
    spotQueue: `${each.name}-spot`,
  }));
  onAws = await startHarness({
    wrap: (services) => ({ ...services, settings: { ...services.settings, classes, hostProcesses: false } }),
  });
  await onAws.client.groups.set("default", { parallel: 4 });
  return () => onAws.close();
});

const dryRun = async (flags: string, place: any = onAws) =>
  (await cli(["run", "--dry-run", ...flags.split(" "), "--", "true"], place)).stdout;
const comments = (text: string) => text.split("\n").filter((line) => line.startsWith("#"));

it.each([
  ["--cpus 1", "# Host: class cpu, c6i.large, $0.085 an hour"],
  ["--gpus 1 --memory 100GB", "# Host: class l4, g6.8xlarge, $2.01 an hour"],
  ["--gpus 1 --spot", "# Host: class l4, g6.xlarge, up to $0.40 an hour on Spot"],
  ["--nodes 4 --gpus 8", "# Host: class a100, p4d.24xlarge, $21.96 an hour; $87.83 for 4 hosts"],
])("prints the class, host and price of %s on AWS, and is still a spec", async (flags, line) => {
  const printed = await dryRun(flags);
  expect(comments(printed)).toEqual([line]);
  expect(parse(printed).command).toEqual(["true"]);
});

it("places each step and party", async () => {
  const parties = { server: {}, workers: { replicas: 3, gpus: 1 } };
  const steps = { fetch: { command: ["true"] }, train: { command: ["true"], parties, after: ["fetch"] } };
  const { placements } = await onAws.client.runs.preview({ steps });
  expect(placements.map(({ part, instanceType, hosts }) => [part, instanceType, hosts])).toEqual([
    ["fetch", "c6i.large", 1],
    ["train.server", "c6i.large", 1],
    ["train.workers", "g6.xlarge", 3],
  ]);
});

it("names no host or price on one machine", async () => {
  const printed = await dryRun("--cpus 1", await useLocal());
  expect([parse(printed).command, comments(printed)]).toEqual([["true"], []]);
});
