import { request } from "node:http";
import { userInfo } from "node:os";
import { expect, it, onTestFinished } from "vitest";
import { startGateway } from "../../local/gateway.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { recordingLog } from "../support/jobs.ts";

async function gateway() {
  const events: any[] = [];
  const handle = async (event) => {
    if (event.rawPath === "/broken") throw new Error("out of order");
    events.push(event);
    return { statusCode: 201, body: "{}" };
  };
  const options = { port: 0, token: "token", log: recordingLog().log, handle };
  const { url, close } = await startGateway(options);
  onTestFinished(() => close(Promise.resolve()));
  /** With `unfinished`, the answer has to come before the body has ended. */
  const send = (path, headers = {}, body: string | Buffer = "", unfinished = false) =>
    new Promise<any>((resolve, reject) => {
      const all = { authorization: "Bearer token", ...headers };
      const sent = request(url + path, { method: "POST", headers: all, agent: false }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, type: response.headers["content-type"], body: JSON.parse(text) });
      }).on("error", reject);
      if (unfinished) sent.write(body);
      else sent.end(body);
    });
  return { url, events, send, options };
}

it("turns a request into a payload 2.0 event, without the token", async () => {
  const { url, events, send } = await gateway();
  expect((await send("/v1/a%2Fb?x=1&x=%C3%A9", { origin: url }, "é")).status).toBe(201);
  await send("/v1/runs", {}, Buffer.from([0xff, 0xfe]));
  expect(events).toMatchObject([
    {
      routeKey: "$default",
      rawPath: "/v1/a%2Fb",
      rawQueryString: "x=1&x=%C3%A9",
      queryStringParameters: { x: "1,é" },
      body: "é",
      requestContext: { http: { method: "POST" }, authorizer: { local: { login: userInfo().username } } },
    },
    { body: "//4=", isBase64Encoded: true },
  ]);
  expect(events[0].headers.authorization).toBeUndefined();
});

it.each([
  [{ authorization: "" }, 401],
  [{ authorization: "Bearer tokem" }, 401],
  [{ host: "localhost.example" }, 403],
  [{ origin: "http://localhost:1" }, 403],
  [{ origin: "null" }, 403],
])("refuses %j", async (headers, status) => {
  const { events, send } = await gateway();
  expect(await send("/v1/runs", headers)).toMatchObject({ status, type: "application/problem+json", body: { status } });
  expect(events).toEqual([]);
});

it("refuses a long body before it has all arrived", async () => {
  const { send } = await gateway();
  expect((await send("/", { "content-length": 2 ** 32 }, "x", true)).status).toBe(413);
  expect((await send("/", {}, "x".repeat(bounds.bodyBytes + 1), true)).status).toBe(413);
  expect((await send("/", {}, "x".repeat(bounds.bodyBytes))).status).toBe(201);
});

it("explains a handler's fault and a port that is taken", async () => {
  const { url, send, options } = await gateway();
  expect((await send("/broken")).body).toMatchObject({ status: 500, detail: "out of order" });
  await expect(startGateway({ ...options, port: Number(new URL(url).port) })).rejects.toThrow(/it is in use/);
});
