import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it } from "vitest";
import { readServerFile } from "../../client/home.ts";
import type { HostSize } from "../../shared/contract/settings.ts";
import { intercepting } from "../../test/support/faults.ts";
import { useLocal } from "../../test/support/local.ts";
import { until, useMachine } from "./machine.ts";

// The smoke test is for deployments. Here it meets a scheduler on loopback, so that it is known to work at all.

function smoke(home: string, ...args: string[]) {
  const env = { PATH: process.env.PATH, SLOTWISE_HOME: home, AWS_EC2_METADATA_DISABLED: "true" };
  const child = spawn(process.execPath, ["--import", "tsx", "checks/smoke.ts", ...args], { env });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed += text));
  return { child, ended: once(child, "close").then(([status]) => ({ status, printed })) };
}

it.each(["passes", "fails", "is interrupted"])("leaves nothing behind when the smoke test %s", async (outcome) => {
  const { client, home, serve } = useMachine();
  await serve();
  const bystander = (await client.runs.submit({ command: ["true"], hold: true })).id;
  // This scheduler has no GPU.
  const { child, ended } = smoke(home, "--url", readServerFile(home).url, ...(outcome === "fails" ? ["--gpu"] : []));
  if (outcome === "is interrupted") {
    await until(async () => (await client.runs.list()).length > 1);
    child.kill("SIGINT");
  }
  const { status, printed } = await ended;
  expect(status, printed).toBe(outcome === "passes" ? 0 : 1);
  if (outcome !== "is interrupted") expect(printed.match(/^ok /gm)).toHaveLength(8);
  if (outcome === "passes") expect(printed).toMatch(/^It costs nothing/);
  expect(await client.runs.list()).toMatchObject([{ id: bystander, status: "held" }]);
  expect((await client.groups.list()).map((group) => group.name)).toEqual(["default"]);
  expect([await client.schedules.list(), await client.tasks.list()]).toEqual([[], []]);
});

it("prints what the hosts would cost, and submits nothing in a dry run", async () => {
  const hosts: HostSize[] = [[0, 2, 8192, 0.6, "m.large"]];
  const classes = [{ name: "cpu", gpuMemory: 0, hosts, disk: 1024, maxCpus: 64, queue: "cpu" }];
  const { home, local, client } = await useLocal({ wrap: intercepting({}, { hostProcesses: false, classes }) });
  const { status, printed } = await smoke(home, "--url", local.url, "--dry-run").ended;
  expect(status, printed).toBe(0);
  expect(printed).toMatch(/about \$1\.00 .*1 x m.large .* 60 minutes.*2 x m.large at \$0\.60 an hour, for 20 minutes/s);
  expect(await client.runs.list()).toEqual([]);
});

it("does not start the smoke test without a URL", async () => {
  expect(await smoke(useMachine().home).ended).toMatchObject({ status: 2, printed: expect.stringContaining("--url") });
});
