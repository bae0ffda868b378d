import { beforeAll, describe, expect, it } from "vitest";
import { slotwise } from "../../bench/virtual/cli.ts";
import type { VirtualDeployment } from "../../bench/virtual/deployment.ts";
import { fill, GROUP, queued, spec } from "../../bench/virtual/queue.ts";

let deployment: VirtualDeployment;
const cli = (line: string) => slotwise(deployment, ...line.split(" "));
const calls = async (line: string) => (await deployment.count(() => cli(line))).tableCalls;
const sweeps = (count: number) => Array.from({ length: count }, () => spec({ count: 100 }));

it("counts and checks every run of the largest sweep", { timeout: 120_000 }, async () => {
  deployment = await queued(1, [spec({ count: 10_000 }), spec({ env: { OWN: "x".repeat(4_000) } })]);
  expect(JSON.parse(await cli(`env set --group ${GROUP} OWN=1 --json`))).toEqual({
    reached: 10_000,
    ownValue: 1,
    running: 0,
  });
  await expect(cli(`env set --group ${GROUP} BIG=${"x".repeat(4_000)}`)).rejects.toThrow("run 2: the command");
  expect(await cli("status --status failed")).toMatch(/No runs match\.\n$/);
});

describe("behind more runs than a request reads", () => {
  beforeAll(async () => {
    deployment = await queued(1, [spec({ name: "first" }), spec({ name: "second", hold: true }), ...sweeps(125)]);
    await fill(deployment, 1);
  }, 120_000);

  it("says that a search stopped early, and goes on with --all or --json", async () => {
    expect(await cli("status --status held")).toContain(
      "None of the newest runs match.\nOlder runs were not searched; --all lists them.",
    );
    expect(await cli("status --status held --all")).toContain("second");
    expect(JSON.parse(await cli("status --status held --json")).runs).toMatchObject([{ id: "2" }]);
    expect(await cli("status")).toContain("first");
  });

  it.each(["", "&fold=true"])("ends a page among sweeps that have no match%s", async (fold) => {
    const page = await deployment.run(() => deployment.request("GET", `/runs?status=held${fold}`));
    expect(page).toEqual({ runs: [], cursor: "107-0" });
  });

  it("says that an edit counted only some runs, and gives it to all", async () => {
    expect(await cli(`env set --group ${GROUP} DATA=v2`)).toMatch(/^Reached at least [\d,]+ runs.*only the oldest/s);
    expect(JSON.parse(await cli("env set --all TEAM=a --json"))).toMatchObject({ running: 1, partial: true });
    expect(await cli("env list --run 127.99")).toMatch(/DATA +group +v2.*TEAM +all +a/s);
  });

  it("makes no more calls when the queue grows", async () => {
    const measure = async (value: string) => [
      await calls("status"),
      await calls("status --status failed"),
      await calls(`env set --group ${GROUP} DATA=${value}`),
    ];
    const before = await measure("a");
    await deployment.run(async () => {
      for (const sweep of sweeps(12)) await deployment.request("POST", "/runs", sweep);
    });
    expect(await measure("b")).toEqual(before);
  });
});
