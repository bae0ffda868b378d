import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { createClient } from "../../client/index.ts";
import { STOP_PATH } from "../../local/stop-path.ts";
import { authenticate } from "../../shared/engine/people/users.ts";
import { foreground } from "../../shared/usecases/wiring.ts";
import { selfSigned } from "../support/certificates.ts";
import { cli, cliJson, cliText } from "../support/cli.ts";
import { signal } from "../support/faults.ts";
import { fileFolder } from "../support/file-folder.ts";
import { type Harness, startHarness, useLocal } from "../support/local.ts";

let [folder, url]: string[] = [];
let tls: ReturnType<typeof selfSigned>;
let lab: Harness;
const at = ({ home }: Harness) => ({ home, cwd: folder });
const words = (line: string) => line.split(" ");
const secure = (files) => ({ listen: { host: "127.0.0.1", port: 0, tls: files } });

beforeAll(async () => {
  folder = fileFolder();
  tls = selfSigned(folder);
  lab = await startHarness(secure(tls));
  url = lab.local.listenUrl;
  await lab.client.tasks.add("train", { command: ["true"] });
  const users = {
    partner: "--role peer --task train --group default --may-read",
    ada: "--role admin",
    wei: "--role viewer",
  };
  for (const [name, flags] of Object.entries(users)) {
    writeFileSync(join(folder, `${name}.token`), await cliText(words(`user add ${name} ${flags}`), at(lab)));
  }
  writeFileSync(join(folder, "wrong.token"), "wrong");
  // As Windows would save a certificate together with its key.
  const both = readFileSync(tls.key, "utf8") + readFileSync(tls.cert, "utf8");
  writeFileSync(join(folder, "lab.pem"), `\ufeff${both.replaceAll("\n", "\r\n")}`);
});
afterAll(() => lab.close());

const addLab = (home: Harness, name = "lab", token = "partner") =>
  cli(words(`peer add ${name} --url ${url}/ --token-file ${token}.token --ca-file lab.pem`), at(home));

async function standIn(answer: (response) => void): Promise<string> {
  const server = createServer((_, response) => answer(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

describe("peer", () => {
  it("adds, checks, lists and removes one over TLS, for admins only", async () => {
    const home = await useLocal();
    expect(await addLab(home)).toMatchObject({ status: 0, stdout: "Added lab.\n" });
    expect(statSync(join(folder, "partner.token")).mode & 0o077).toBe(0);
    expect(await cliJson(words("peer check lab"), at(home))).toMatchObject({
      healthy: true,
      user: "partner",
      role: "peer",
      tasks: ["train"],
    });
    expect((await home.call("getHealth")).findings).toContainEqual(
      expect.objectContaining({ check: "peers", status: "ok" }),
    );
    expect(await cliText(words("user list"), at(lab))).toMatch(/partner +peer +1 +train +default +yes/);

    const { token } = await home.client.users.add("member");
    const member = { ...at(home), env: { SLOTWISE_TOKEN: token } };
    expect((await cliJson(words("peer list"), member)).peers).toMatchObject([{ name: "lab", url, tokenFile: null }]);
    for (const line of ["peer check lab", "peer remove lab", `peer add x --url ${url} --token-file wrong.token`]) {
      expect((await cli(words(line), member)).stderr).toContain("needs the role admin");
    }
    expect(await cliText(words("peer remove lab"), at(home))).toBe("Removed lab.");
    expect(await home.client.peers.list()).toEqual([]);
  });

  it("refuses this scheduler itself, a second name, and an address that is not safe", async () => {
    const home = await useLocal();
    expect((await addLab(lab)).stderr).toContain("it is this scheduler itself");
    await addLab(home);
    const refusals = {
      [`--url ${lab.local.url} --token-file ada.token`]: 'the same scheduler as the peer "lab"',
      [`--url ${lab.local.url.replace("127.0.0.1", "0.0.0.0")} --token-file ada.token`]: "has to be https://",
      [`--url ${url.replace("//", "//ada:s3cret@")} --token-file ada.token`]: "with no @",
      [`--url ${url} --token-file missing`]: "there is no such file",
      [`--url ${url} --token-file ada.token --ca-file ada.token`]: "expected PEM",
      [`--url ${url}`]: "give one of --token-file",
    };
    for (const [flags, message] of Object.entries(refusals)) {
      expect(await cli(words(`peer add other ${flags}`), at(home))).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(message),
      });
    }
    expect(await home.client.peers.list()).toHaveLength(1);
  });

  it("names a wrong token, certificate, clock or version", async () => {
    const home = await useLocal();
    const [expired, misnamed] = [selfSigned(folder, { days: 0 }), selfSigned(folder, { name: "DNS:other.invalid" })];
    const serving = async (files) => `${(await useLocal(secure(files))).local.listenUrl} --ca-file ${files.cert}`;
    const greeting = {
      id: "a".repeat(32),
      protocol: 1,
      now: Date.now(),
      user: "\x1b[2Jus",
      role: "member",
      tasks: null,
    };
    const greets = (changes) => standIn((response) => response.end(JSON.stringify({ ...greeting, ...changes })));
    const causes: [address: string, cause: RegExp, token?: string][] = [
      [`${url} --ca-file lab.pem`, /refuses the token: The token is missing or unknown/],
      [`${url} --ca-file lab.pem`, /needs the role peer or member, and wei is a viewer/, "wei"],
      [url, /certificate is not trusted.*\n.*--ca-file/],
      [await serving(expired), /certificate has expired/],
      [await serving(misnamed), /another name than 127.0.0.1: it has DNS:other.invalid/],
      [lab.local.url.replace("http", "https"), /does not speak TLS/],
      [await greets({ now: Date.now() + 3_630_000 }), /as us, .*\n.*clock is 1h ahead/],
      [await greets({ protocol: 2 }), /speaks version 2/],
      [await greets({ id: 7 }), /not one that this version of Slotwise knows/],
      [await standIn((response) => response.writeHead(302, { location: url }).end()), /no redirect is followed/],
    ];
    for (const [address, cause, token = "wrong"] of causes) {
      const added = await cli(words(`peer add p --token-file ${token}.token --url ${address}`), at(home));
      expect(added).toMatchObject({ status: 0, stderr: expect.stringContaining("warning: p: ") });
      expect(await cli(words("peer check p"), at(home))).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(cause),
      });
    }
  });

  it("learns the id of one that answers only later", async () => {
    const home = await useLocal();
    copyFileSync(join(folder, "wrong.token"), join(folder, "later.token"));
    await addLab(home, "lab", "later");
    expect(await cliText(words("peer list"), at(home))).toContain("no answer yet");
    copyFileSync(join(folder, "partner.token"), join(folder, "later.token"));
    await cliText(words("peer check lab"), at(home));
    expect((await home.client.peers.list())[0].id).toMatch(/^[0-9a-f]{32}$/);
  });

  it("keeps its token file out of an upload", async () => {
    const home = await useLocal();
    mkdirSync(join(folder, "project"));
    for (const name of ["kept.token", "other"])
      copyFileSync(join(folder, "partner.token"), join(folder, "project", name));
    await addLab(home, "lab", "project/kept");
    expect(await cliText(words("run --wait --upload project -- ls"), at(home))).toBe("other");
  });

  it("is declared in an apply file, by paths from that file's folder", async () => {
    const home = await useLocal();
    const file = join(folder, "peers.yaml");
    const declare = (more = "") =>
      writeFileSync(file, `peers:\n  lab: { url: "${url}", token-file: partner.token, ca-file: lab.pem }\n${more}`);
    const apply = async (...flags) => (await cliJson(["apply", file, ...flags], { home: home.home })).peerChanges;
    declare(`  twin: { url: "${lab.local.url}", tokenFile: partner.token }`);
    await expect(apply()).rejects.toThrow("the same scheduler as the peer");
    declare("groups: { spill: { overflow: lab } }\ntasks: { away: { at: lab, command: [ls] } }");
    expect(await apply("--dry-run")).toEqual([{ kind: "peer", name: "lab", outcome: "created" }]);
    expect(await home.client.peers.list()).toEqual([]);
    await apply();
    expect(await cliText(["apply", file], at(home))).toMatch(
      /peer +lab +unchanged\ngroup +spill +unchanged\n.* unchanged$/,
    );
    expect((await home.client.peers.check("lab")).role).toBe("peer");
  });
});

describe("work at a peer", () => {
  it("says where a job is, follows its log through a silence, and keeps its peer while it lives", async () => {
    let isCut = false;
    const wrap = (services) => {
      const send = (...args) => (isCut ? Promise.reject(new Error("the line is cut")) : services.peers.send(...args));
      return { ...services, peers: { ...services.peers, send } };
    };
    const [home, gate] = [await useLocal({ wrap }), lab.gate()];
    await addLab(home, "lab", "ada");
    const preview = await cliJson(words("run --dry-run --at lab --cwd ~/there -- true"), at(home));
    expect([preview.spec.cwd, preview.spec.caller]).toEqual(["~/there", undefined]);

    const id = await cliText(
      ["run", "--at", "lab", "--", "sh", "-c", '"$@"; echo done', "-", ...gate.command],
      at(home),
    );
    await gate.reached();
    await home.untilStatus(id, "starting", "running");
    expect(await cliText(["show", id], at(home))).toMatch(/ lab \(run \d+\)/);
    expect((await addLab(home, "lab", "partner")).stderr).toContain("those of the same user there");
    expect((await addLab(home, "lab", "wrong")).stderr).toContain("has to answer first");
    expect(await cliText(words(`peer add lab --url ${lab.local.url} --token-file ada.token`), at(home))).toBe(
      "Replaced lab.",
    );
    expect((await cli(words("peer remove lab"), at(home))).stderr).toContain(`in use by run ${id}`);

    isCut = true;
    const warned = signal();
    const following = cli(["logs", "-f", id], {
      ...at(home),
      onOutput: (text) => text.includes("the line is cut") && warned.fire(),
    });
    await warned.fired;
    await expect.poll(() => cliText(["status"], at(home)), { timeout: 20_000 }).toMatch(/lab has been silent for/);
    isCut = false;
    gate.open();
    expect(await following).toMatchObject({ status: 0, stdout: expect.stringContaining("done\n") });
  });

  it("waits for a party whose log its host does not show", async () => {
    const home = await useLocal();
    const { token } = await lab.client.users.add("shy", { role: "peer", tasks: ["train"], group: "default" });
    writeFileSync(join(folder, "shy.token"), token);
    await addLab(home, "lab", "shy");
    const stdin = "parties: { host: { at: lab, task: train } }";
    const waited = await cli(words("run --wait --file -"), { ...at(home), stdin });
    expect(waited).toMatchObject({ status: 0, stderr: expect.stringMatching(/cannot be read.*\n1 succeeded/) });
    for (const line of ["logs 1", "get 1 --party host"]) {
      expect(await cli(words(line), at(home))).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("peer lab refused"),
      });
    }
  });

  it("fails a job whose peer is removed by force, and leaves no group overflowing to it", async () => {
    const [home, gate] = [await useLocal(), lab.gate()];
    await addLab(home, "lab", "ada");
    expect(await cliText(words("group set spill --overflow lab --overflow-after 5m"), at(home))).toContain(
      "lab after 5m",
    );
    const id = await home.submit({ at: "lab", command: gate.command });
    await gate.reached();
    expect((await cli(words("peer remove lab --force"), at(home))).stderr).toContain("group spill no longer overflows");
    expect((await home.client.groups.list()).flatMap(({ overflow = [] }) => overflow)).toEqual([]);
    expect((await home.ended(id)).status).toBe("failed");
    gate.open();
  });
});

describe("serve --listen", () => {
  it("serves a context with its --ca-file, uploads too", async () => {
    const options = { home: join(folder, "laptop"), cwd: folder };
    const add = `context add lab --url ${url} --token-file ada.token`;
    await cliText(words(add), options);
    expect((await cli(words("--context lab whoami"), options)).stderr).toContain("its certificate is not trusted");
    await cliText(words(`${add} --ca-file lab.pem`), options);
    mkdirSync(join(folder, "code"));
    writeFileSync(join(folder, "code", "hello"), "over TLS\n");
    expect(await cliText(words("--context lab run --wait --upload code -- cat hello"), options)).toBe("over TLS");
  });

  it("takes neither the token of server.json, nor a stop, nor a web page's request", async () => {
    const ca = readFileSync(tls.cert, "utf8");
    const admin = readFileSync(join(folder, "ada.token"), "utf8");
    const statusOf = async (token, request) =>
      (await createClient({ url, token, ca, env: {} }).transport.send(request)).status;
    const whoami = { method: "GET", path: "/v1/whoami" };
    expect(await statusOf(admin, whoami)).toBe(200);
    expect(await statusOf(lab.local.token, whoami)).toBe(401);
    expect(await statusOf(admin, { method: "POST", path: STOP_PATH })).toBe(403);
    expect(await statusOf(admin, { ...whoami, headers: { origin: url } })).toBe(403);
  });

  it("refuses to start without TLS beyond loopback, or with keys that cannot work", async () => {
    const start = (options) => useLocal(options).then(() => "started", String);
    expect(await start({ listen: { host: "0.0.0.0", port: 0 } })).toContain("needs TLS");
    expect(await start(secure({ ...tls, key: selfSigned(folder).key }))).toContain("is not the key of the certificate");
    expect(await start(secure({ ...tls, key: tls.cert }))).toContain("holds no usable PEM key");
    expect(await start({ listen: { host: "127.0.0.1", port: Number(new URL(url).port) } })).toContain("it is in use");
  });
});

it("lets a partner account's role count only as the user who has that very role", async () => {
  const role = "arn:aws:iam::123456789012:role/Partner-x1";
  const arn = "arn:aws:sts::123456789012:assumed-role/Partner-x1/slotwise";
  const { services, client } = await useLocal();
  const settings = { ...services.settings, partners: [role], admins: ["arn:aws:sts::123456789012:*"] };
  const principal = () => authenticate(foreground({ ...services, settings }), { arn });
  await expect(principal()).rejects.toThrow(`--role peer --iam ${role}`);
  await client.users.add("team", { iam: "arn:aws:iam::123456789012:role/*" });
  await expect(principal()).rejects.toThrow("not a user here yet");
  await client.users.add("lab", { role: "peer", iam: role });
  expect(await principal()).toMatchObject({ user: "lab", role: "peer" });
});
