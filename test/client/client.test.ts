import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { createClient } from "../../client/index.ts";

type Answer = [status: number, body: unknown] | "hang up";

/** A server that gives these answers in turn, and a home folder that names it. */
async function answering(...answers: Answer[]) {
  const seen: any[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await text(request) });
    const answer = answers.shift() ?? [200, {}];
    if (answer === "hang up") request.socket.destroy();
    else response.writeHead(answer[0]).end(JSON.stringify(answer[1]));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const home = mkdtempSync(join(tmpdir(), "slotwise-client-"));
  writeFileSync(join(home, "server.json"), JSON.stringify({ url, token: "local-token", pid: process.pid }));
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(home, { recursive: true });
  });
  return { url, home, seen, client: createClient({ home }) };
}

it("submits again under the same key when the answer is lost or throttled", async () => {
  const { client, seen } = await answering("hang up", [503, { message: "Service Unavailable" }], [200, { id: "7" }]);
  expect(await client.runs.submit({ command: ["true"] })).toEqual({ id: "7" });
  const keys = seen.map(({ headers }) => headers["idempotency-key"]);
  expect(keys).toEqual([expect.stringMatching(/.{16}/), keys[0], keys[0]]);
});

it("repeats a change only when it was surely not acted on", async () => {
  const { client, seen } = await answering([429, { message: "Too Many Requests" }], "hang up");
  await expect(client.runs.edit("7", { set: { priority: 1 } })).rejects.toMatchObject({ kind: "unreachable" });
  expect(seen).toHaveLength(2);
});

it("rejects with the scheduler's own words and status", async () => {
  const { client } = await answering([404, { detail: "there is no run 7" }], [403, { message: "Forbidden" }]);
  await expect(client.runs.get("7")).rejects.toMatchObject({
    kind: "refused",
    status: 404,
    message: "there is no run 7",
  });
  await expect(client.runs.get("7")).rejects.toThrow(/AWS identity/);
});

it("goes on past empty pages, and follows a change until it is done", async () => {
  const { client } = await answering(
    [200, { runs: [], cursor: "a" }],
    [200, { runs: [{ id: "1" }], cursor: null }],
    [200, { id: "3", done: false, changed: 1 }],
    [200, { id: "3", done: true, changed: 9 }],
  );
  expect(await client.runs.list()).toEqual([{ id: "1" }]);
  expect(await client.runs.cancel("1")).toMatchObject({ changed: 9 });
});

it("keeps a name within its own path segment", async () => {
  const { client, seen } = await answering();
  await client.groups.get("a/b?c");
  await expect(client.groups.remove("..")).rejects.toMatchObject({ kind: "refused" });
  expect(seen.map(({ url }) => url)).toEqual(["/v1/groups/a%2Fb%3Fc"]);
});

it("sends the local token to the local scheduler alone", async () => {
  const [local, other] = [await answering(), await answering()];
  await createClient({ home: local.home, url: local.url }).info();
  await createClient({ home: local.home, url: other.url }).info();
  expect(local.seen[0].headers.authorization).toBe("Bearer local-token");
  expect(JSON.stringify(other.seen)).not.toContain("local-token");
});

it("refuses a URL that would carry credentials in the clear", () => {
  expect(() => createClient({ url: "http://scheduler.example" })).toThrow(/https:/);
});

it("signs the path, query and body that it sends", async () => {
  const { url, home, seen } = await answering();
  rmSync(join(home, "server.json"));
  const { transport } = createClient({ url: `${url}/`, home, env: { AWS_REGION: "eu-west-1" } });
  await transport.send({ method: "POST", path: "/v1/tasks/a%20b?z=1&a=x%2Cy%20z", body: "{}" });

  const [{ headers, body }] = seen;
  const [, scope, names, signature] =
    /=dummy\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization) ?? [];
  const hash = (value: string) => createHash("sha256").update(value).digest("hex");
  const hmac = (key: string | Buffer, value: string) => createHmac("sha256", key).update(value).digest();
  const signedHeaders = names.split(";").map((name) => `${name}:${headers[name]}`);
  const canonical = ["POST", "/v1/tasks/a%2520b", "a=x%2Cy%20z&z=1", ...signedHeaders, "", names, hash(body)].join(
    "\n",
  );
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash(canonical)].join("\n");
  expect(scope).toMatch(/^\d{8}\/eu-west-1\/execute-api\/aws4_request$/);
  expect(signature).toBe(hmac(scope.split("/").reduce(hmac, "AWS4dummy"), toSign).toString("hex"));
});
