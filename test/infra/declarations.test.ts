import { Stack } from "aws-cdk-lib";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { describe, expect, it } from "vitest";
import { createHandler } from "../../functions/declarations/handler.ts";
import { Slotwise } from "../../infra/index.ts";
import { intercepting } from "../support/faults.ts";
import { useLocal } from "../support/local.ts";
import { deployed, newApp, REGION } from "./synthesise.ts";

const lambdaContext: any = { getRemainingTimeInMillis: () => 60_000 };

async function deployment(settings: object = {}) {
  const { services, call } = await useLocal({ wrap: intercepting({}, settings) });
  const send = (RequestType, declarations) =>
    createHandler(services)(
      { RequestType, ResourceProperties: { Declarations: JSON.stringify(declarations) } } as any,
      lambdaContext,
    );
  const slots = async () =>
    Object.fromEntries((await call("listGroups")).groups.map((group) => [group.name, group.parallel]));
  return { send, slots, call };
}

describe("the construct's declarations", () => {
  it("are applied on create and update, as one resource, and outlive their removal", async () => {
    const { send, slots, call } = await deployment();
    const tasks = { ingest: { command: ["true"] } };
    const schedules = { arrivals: { task: "ingest", on: { pattern: { source: ["aws.s3"] } } } };
    const created = await send("Create", { groups: { train: { parallel: 2 } }, tasks, schedules });
    expect(await slots()).toMatchObject({ train: 2 });
    expect(await call("getSchedule", { params: { name: "arrivals" } })).toMatchObject({ name: "arrivals" });

    expect(await send("Update", { groups: { train: { parallel: 3 } } })).toEqual(created);
    await send("Delete", { groups: { train: { parallel: 3 } } });
    expect(await slots()).toMatchObject({ train: 3 });
  });

  it("fail the deployment with the cause, and apply nothing, if one of them cannot work", async () => {
    const { send, slots } = await deployment();
    const declarations = { groups: { train: {} }, schedules: { nightly: { cron: "0 2 * * *", task: "missing" } } };
    await expect(send("Create", declarations)).rejects.toThrow(/nightly.*missing/);
    expect(await slots()).not.toHaveProperty("train");
  });

  it("carry users, the policy and budgets from the props, with an ARN that only CloudFormation knows", async () => {
    const stack = new Stack(newApp(), "Team", { env: { region: REGION } });
    const [ci, ops] = ["Ci", "Ops"].map((id) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() }).roleArn);
    new Slotwise(stack, "Slotwise", {
      users: { ci: { iam: ci, maxGpus: 2 }, ops: { role: "admin", iam: [ops] } },
      policy: { halfLife: "12h", gpuPrices: { default: 0.5 } },
      groups: { nightly: { users: ["ci"] } },
      budgets: { ci: { usd: 100, per: "week", user: "ci", group: "nightly" } },
    });
    const roleArn = (id) => `arn:aws:iam::123456789012:role/${id}`;
    const aws = deployed(stack, (_, id) => (/^(Ci|Ops)/.test(id) ? roleArn(id) : undefined));
    const { send, call } = await deployment({ hostProcesses: false });
    await send("Create", JSON.parse(aws.all("Custom::SlotwiseDeclarations")[0].Declarations));

    expect((await call("listUsers")).users).toMatchObject([
      { name: "ci", role: "member", maxGpus: 2, iam: [expect.stringContaining(roleArn("Ci"))] },
      { name: "ops", role: "admin" },
    ]);
    expect(await call("getPolicy")).toMatchObject({ halfLife: 43_200, gpuPrices: { default: 0.5 } });
    expect((await call("listBudgets")).budgets).toMatchObject([{ name: "ci", usd: 100, group: "nightly" }]);
  });

  it("leave an admin in place, among the users or in `admins`", async () => {
    const { send, call } = await deployment({ hostProcesses: false });
    await expect(send("Create", { users: { bob: {} } })).rejects.toThrow("lock every admin out");
    expect((await call("listUsers")).users).toEqual([]);
    await send("Create", { users: { bob: {}, ada: { role: "admin" } } });
    await expect(send("Update", { users: { ada: { role: "member" } } })).rejects.toThrow("lock every admin out");
    await send("Update", { users: { ada: { role: "member" }, bob: { role: "admin" } } });
    expect((await call("listUsers")).users.map(({ role }) => role)).toEqual(["member", "admin"]);

    const rescued = await deployment({ hostProcesses: false, admins: ["arn:aws:iam::123456789012:role/Rescue"] });
    await rescued.send("Create", { users: { bob: {} } });
    expect((await rescued.call("listUsers")).users).toHaveLength(1);
  });
});
