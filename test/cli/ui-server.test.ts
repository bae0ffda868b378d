import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { openBrowser } from "../../cli/ui/open-browser.ts";
import { startDashboard } from "../../cli/ui/server.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { cli } from "../support/cli.ts";
import { temporaryFolder } from "../support/jobs.ts";

async function dashboard(answer: () => any = () => ({})) {
  const sent: any[] = [];
  const transport = {
    local: false,
    async send(raw) {
      sent.push(raw);
      const { status = 200, headers = {}, body = "{}" } = answer();
      return { status, headers, body: Buffer.from(body) };
    },
  };
  const { url, link, close } = await startDashboard(transport);
  onTestFinished(close);
  const token = link.split("#token=")[1];
  const ask = (path, headers = {}, body?: string) =>
    new Promise<any>((resolve, reject) => {
      const options = { path, method: body === undefined ? "GET" : "POST", agent: false };
      request(url, { ...options, headers: { authorization: `Bearer ${token}`, ...headers } }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, headers: response.headers, text });
      })
        .on("error", reject)
        .end(body);
    });
  return { url, token, sent, ask, transport };
}

it("passes a call on without the headers of either side", async () => {
  const { url, ask, sent } = await dashboard(() => ({ headers: { "set-cookie": "a=b" }, body: '{"id":"1"}' }));
  const answer = await ask("/v1/runs?x=%C3%A9", { origin: url, cookie: "c=d" }, '{"shell":"é"}');
  expect(answer).toMatchObject({ status: 200, text: '{"id":"1"}' });
  expect(answer.headers["set-cookie"]).toBeUndefined();
  const headers = { "content-type": "application/json" };
  expect(sent).toEqual([{ method: "POST", path: "/v1/runs?x=%C3%A9", headers, body: Buffer.from('{"shell":"é"}') }]);
});

it.each([
  ["/v1/runs", { authorization: "" }, 401],
  ["/v1/runs", { authorization: `Bearer ${"x".repeat(43)}` }, 401],
  ["/v1/runs", { host: "localhost.example" }, 403],
  ["/v1/runs", { origin: "http://localhost:1" }, 403],
  ["/v1/runs", { origin: "null" }, 403],
  ["/v1/runs", { "content-length": bounds.bodyBytes + 1 }, 413],
  ["/", { host: "localhost.example" }, 403],
  ["/local/stop", {}, 404],
  ["/v1/../local/stop", {}, 404],
  ["/v1/%2e%2e/local/stop", {}, 404],
])("passes nothing on for %s with %j", async (path, headers, status) => {
  const { ask, sent } = await dashboard();
  expect((await ask(path, headers, "{}")).status).toBe(status);
  expect(sent).toEqual([]);
});

it("refuses a long body that does not state its length", async () => {
  const { ask, sent } = await dashboard();
  const answer = await ask("/v1/runs", { "transfer-encoding": "chunked" }, "x".repeat(bounds.bodyBytes + 1));
  expect([answer.status, sent]).toEqual([413, []]);
});

it("serves the page at any deep link, locked down and without the token", async () => {
  const { ask, token } = await dashboard();
  const page = await ask("/runs/42.train?tab=spec", { authorization: "" });
  expect(page.text).toContain('src="/main.js"');
  expect(page.text).not.toContain(token);
  expect(page.headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect((await ask("/main.js")).headers["content-type"]).toMatch(/^text\/javascript/);
});

it("keeps AWS's own refusal, which can quote credentials, from the page", async () => {
  const { ask } = await dashboard(() => ({ status: 403, body: '{"message":"x-amz-security-token:SECRET"}' }));
  const { status, text } = await ask("/v1/info");
  expect([status, text.includes("SECRET")]).toEqual([403, false]);
  expect(JSON.parse(text).detail).toMatch(/credentials may have expired/);
});

it("tells a scheduler that is away from a page that is not signed in", async () => {
  const restarting = await dashboard(() => ({ status: 401 }));
  expect((await restarting.ask("/v1/info")).status).toBe(502);
  const absent = await dashboard(() => {
    throw new Error("no scheduler is running");
  });
  expect(JSON.parse((await absent.ask("/v1/info")).text)).toMatchObject({
    status: 502,
    detail: "no scheduler is running",
  });
});

it("explains a port that is taken, and a scheduler that is not running", async () => {
  const { url, transport } = await dashboard();
  await expect(startDashboard(transport, Number(new URL(url).port))).rejects.toThrow(/it is in use/);
  const result = await cli(["ui", "--no-open"], { home: temporaryFolder() });
  expect(result).toMatchObject({ status: 3, stdout: "", stderr: expect.stringContaining("slotwise serve") });
});

it("gives the browser a private file, and never the token as an argument", async () => {
  const folder = temporaryFolder();
  for (const name of ["open", "xdg-open"]) {
    writeFileSync(join(folder, name), `#!/bin/sh\necho "$@" >'${folder}/arguments'\n`);
    chmodSync(join(folder, name), 0o755);
  }
  const remove = openBrowser("http://127.0.0.1:1/#token=SECRET", { PATH: folder, DISPLAY: ":0" }, () => {});
  const given = () => readFileSync(join(folder, "arguments"), "utf8").trim();
  await vi.waitFor(() => expect(given()).toMatch(/^\/\S+open\.html$/), { timeout: 20_000 });
  expect(readFileSync(given(), "utf8")).toContain("#token=SECRET");
  expect([statSync(given()).mode & 0o77, statSync(dirname(given())).mode & 0o77]).toEqual([0, 0]);
  remove();
  expect(existsSync(given())).toBe(false);
});
