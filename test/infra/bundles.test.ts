import { execFile } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { openEngine } from "../../local/tables/engine.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";

const INVOKE_EACH = `
  const context = { awsRequestId: "1", getRemainingTimeInMillis: () => 60_000 };
  const answers = {};
  for (const [name, event] of Object.entries(JSON.parse(process.argv[1]))) {
    answers[name] = (await (await import("./" + name + ".mjs")).handler(event, context)) ?? null;
  }
  console.log(JSON.stringify(answers));`;

it("runs each bundled Lambda on its own, through the SDK", async () => {
  const { settings } = (await useLocal()).services;
  const engine = await openEngine([settings.stateTable, settings.slotsTable]);
  const dynamo = createServer(async (request, response) => {
    const operation = String(request.headers["x-amz-target"]).replace("DynamoDB_20120810.", "");
    const { status, body } = await engine.call(operation, JSON.parse(await text(request)));
    response.writeHead(status, { "content-type": "application/x-amz-json-1.0" }).end(JSON.stringify(body));
  });
  await once(dynamo.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    dynamo.close();
    await engine.close();
  });

  const events = {
    declarations: {
      RequestType: "Create",
      ResourceProperties: { Declarations: '{"groups":{"train":{"parallel":3}}}' },
    },
    api: {
      version: "2.0",
      routeKey: "GET /v1/groups/{name}",
      rawPath: "/v1/groups/train",
      rawQueryString: "",
      pathParameters: { name: "train" },
      headers: {},
      requestContext: { http: { method: "GET", path: "/v1/groups/train" } },
    },
    "run-step": { step: "admit", execution: "by-hand", input: { group: "trian", command: ["true"] } },
    resolver: { schedule: "removed", scheduledTime: "2027-01-03T12:15:00Z" },
    "job-events": {
      "detail-type": "Batch Job State Change",
      detail: { jobId: "1", jobName: "other", status: "FAILED" },
    },
    reconciler: {},
  };
  expect(Object.keys(events).sort()).toEqual(readdirSync("dist/functions").sort());
  // Away from node_modules, as on Lambda.
  const cwd = temporaryFolder();
  for (const name of Object.keys(events)) copyFileSync(`dist/functions/${name}/index.mjs`, join(cwd, `${name}.mjs`));
  const env = {
    SLOTWISE_SETTINGS: JSON.stringify(settings),
    AWS_ENDPOINT_URL: `http://127.0.0.1:${(dynamo.address() as any).port}`,
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const args = ["--input-type=module", "--eval", INVOKE_EACH, JSON.stringify(events)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });

  const answers = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(JSON.parse(answers.api.body)).toMatchObject({ name: "train", parallel: 3 });
  expect(answers["run-step"]).toMatchObject({ next: "failed", cause: expect.stringContaining('Did you mean "train"') });
  expect(answers).toMatchObject({ resolver: null, "job-events": null, reconciler: null });
});
