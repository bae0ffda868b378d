import { describe, expect, it } from "vitest";
import { createHandler } from "../../functions/declarations/handler.ts";
import { useLocal } from "../support/local.ts";

const lambdaContext: any = { getRemainingTimeInMillis: () => 60_000 };

async function deployment() {
  const { services, call } = await useLocal();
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
});
