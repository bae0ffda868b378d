import { expect, it } from "vitest";
import { awsError, first, intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";

it("runs a job although another submit was registering its definition at the same moment", async () => {
  const conflict = Object.assign(awsError("ClientException"), { $metadata: { httpStatusCode: 409 } });
  const lose = first(1, (input, call) => call(input).then(() => Promise.reject(conflict)));
  const h = await useLocal({ wrap: intercepting({ "batch.registerJobDefinition": lose }) });
  expect((await h.ended(await h.submit({ command: ["true"] }))).status).toBe("succeeded");
});

it("keeps the leading slash of a Secrets Manager name, which is part of it", async () => {
  let secrets: { valueFrom: string }[] | undefined;
  const record = (input: any, call: any) => {
    secrets = input.containerProperties.secrets;
    return call(input);
  };
  const h = await useLocal({ wrap: intercepting({ "batch.registerJobDefinition": record }, { hostProcesses: false }) });
  await h.submit({ command: ["true"], secrets: { A: "secretsmanager:/prod/db", B: "ssm:/prod/db" } });
  const resources = (await h.until(() => secrets)).map(({ valueFrom }) => valueFrom.split(":").slice(5).join(":"));
  expect(resources).toEqual(["secret:/prod/db", "parameter/prod/db"]);
});

it("gives run 1 of a fresh deployment another job name than run 1 of the one before", async () => {
  const names: string[] = [];
  const wrap = intercepting({
    "batch.submitJob": (input, call) => call(input).finally(() => names.push(input.jobName)),
  });
  for (const _deployment of [1, 2]) {
    const h = await useLocal({ wrap });
    await h.ended(await h.submit({ command: ["true"] }));
  }
  expect(new Set(names).size).toBe(2);
});
