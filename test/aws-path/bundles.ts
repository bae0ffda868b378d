import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { openEngine } from "../support/dynalite.ts";
import type { Deployment } from "./deployment.ts";

/** Lambda's runtime, in brief. It also notes which variables are read. */
const RUNTIME = `
  const [entry, event] = process.argv.slice(1);
  const read = new Set();
  process.env = new Proxy(process.env, { get: (env, name) => (read.add(name), env[name]) });
  const [file, name] = entry.split(".");
  const handler = (await import("./" + file + ".mjs"))[name];
  const answer = await handler(JSON.parse(event), { awsRequestId: "1", getRemainingTimeInMillis: () => 60_000 });
  console.log(JSON.stringify({ answer, read: [...read] }));`;

/** Invokes the asset that the template names, away from node_modules and with the template's variables. */
export async function useBundles(aws: Deployment) {
  const engine = await openEngine([aws.settings.stateTable, aws.settings.slotsTable]);
  const stored = aws.all("Custom::SlotwiseSettings")[0];
  let version = "";
  const dynamo = createServer(async (request, response) => {
    // The hook's answer to CloudFormation.
    if (request.method === "PUT") {
      version = JSON.parse(await text(request)).PhysicalResourceId;
      return response.end();
    }
    const operation = String(request.headers["x-amz-target"]).replace("DynamoDB_20120810.", "");
    const [status, body] = await engine.call(operation, JSON.parse(await text(request))).then(
      (reply) => [200, reply] as const,
      ({ name, message }) => [400, { __type: name, message }] as const,
    );
    response.writeHead(status, { "content-type": "application/x-amz-json-1.0" }).end(JSON.stringify(body));
  });
  await once(dynamo.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    dynamo.close();
    await engine.close();
  });

  const endpoint = `http://127.0.0.1:${(dynamo.address() as any).port}`;
  const invoke = async (name, event) => {
    const { Handler, Environment } = aws.lambda(name);
    const env = {
      ...JSON.parse(JSON.stringify(Environment?.Variables ?? {}).replace(stored.id, version)),
      AWS_REGION: aws.settings.aws.region,
      AWS_ENDPOINT_URL: endpoint,
      AWS_ACCESS_KEY_ID: "dummy",
      AWS_SECRET_ACCESS_KEY: "dummy",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const args = ["--input-type=module", "--eval", RUNTIME, Handler, JSON.stringify(event)];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: aws.assetOf(name), env });
    const { answer, read } = JSON.parse(stdout.trim().split("\n").at(-1));
    return { answer, ownVariables: read.filter((variable) => variable.startsWith("SLOTWISE")) };
  };
  await invoke("hooks", { RequestType: "Create", ResponseURL: endpoint, ResourceProperties: stored });
  return invoke;
}
