import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import { describe, expect, it, onTestFinished } from "vitest";
import { awsClients } from "../../functions/aws-clients.ts";
import { createPeerService } from "../../functions/peer-service.ts";
import { createTurns } from "../../local/turns.ts";
import { archiveKey } from "../../shared/contract/archive.ts";
import { bounds } from "../../shared/contract/bounds.ts";
import { signal } from "../support/faults.ts";
import { temporaryFolder } from "../support/jobs.ts";

const GREET = { method: "GET", path: "/v1/hosted" };
const ARCHIVE = Buffer.alloc(300_000, "tar");
const SHA256 = createHash("sha256").update(ARCHIVE).digest("hex");

async function serve(answer = (response, _seen): unknown => response.end("{}")) {
  const seen: any[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers, socket } = request;
    seen.push({ method, url, headers, port: socket.remotePort, body: await buffer(request) });
    answer(response, seen);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, seen };
}

async function linkTo(answer?, patienceMilliseconds = 10_000) {
  const { url, seen } = await serve(answer);
  const tokenFile = join(temporaryFolder(), "token");
  writeFileSync(tokenFile, "s3cret\n");
  const openArchive = async () => ({ stream: Readable.from([ARCHIVE]), bytes: ARCHIVE.length });
  const service = createPeerService({ readsFiles: true, openArchive, patienceMilliseconds });
  const peer = { url, tokenFile };
  return { service, peer, seen, greet: () => service.send(peer, GREET) };
}

describe("a request to a peer", () => {
  it("reads the token at each use, however it was saved, and keeps the connection", async () => {
    const { peer, seen, greet } = await linkTo();
    await greet();
    writeFileSync(peer.tokenFile, Buffer.from("\ufeff  newer \r\n", "utf16le"));
    await greet();
    expect(seen.map(({ headers }) => headers.authorization)).toEqual(["Bearer s3cret", "Bearer newer"]);
    expect(seen[1].port).toBe(seen[0].port);

    writeFileSync(peer.tokenFile, "token: s3cret");
    await expect(greet()).rejects.toThrow(/^the token file \S+ should hold nothing but the token [^:]+$/);
    expect(seen).toHaveLength(2);
  });

  it("follows no redirect", async () => {
    const elsewhere = await serve();
    const { greet } = await linkTo((response) => response.writeHead(307, { location: elsewhere.url }).end());
    expect((await greet()).status).toBe(307);
    expect(elsewhere.seen).toEqual([]);
  });

  it("takes an answer as large as a piece of an output, and no endless one", async () => {
    const piece = JSON.stringify({ base64: Buffer.alloc(bounds.outputPieceBytes).toString("base64") });
    const { greet } = await linkTo((response, seen) =>
      seen.length === 1 ? response.end(piece) : response.write(piece + piece),
    );
    expect((await greet()).body.length).toBe(piece.length);
    await expect(greet()).rejects.toThrow("answered with more than 6291456 bytes");
  });

  it("gives up on an answer that trickles, then fails fast, and later tries again", async () => {
    const { greet, seen } = await linkTo((response, { length }) => {
      if (length > 1) return response.end("{}");
      const drip = setInterval(() => response.write(" "), 20);
      response.on("close", () => clearInterval(drip));
    }, 2_000);
    await expect(greet()).rejects.toThrow("did not answer in time");
    await expect(greet()).rejects.toThrow("did not answer in time");
    expect(seen).toHaveLength(1);
    await expect.poll(() => greet().catch(() => undefined), { timeout: 10_000 }).toMatchObject({ status: 200 });
  });

  it("is sent again if a kept connection turns out to be closed", async () => {
    const { greet, seen } = await linkTo((response, { length }) =>
      length === 2 ? response.destroy() : response.end("{}"),
    );
    await greet();
    expect((await greet()).status).toBe(200);
    expect(seen).toHaveLength(3);
  });

  it("lets the next handler have its turn", async () => {
    const [turns, answered, order] = [createTurns(), signal(), []];
    const waiting = turns.take(async () => {
      turns.pass();
      setTimeout(() => order.push("a timer"));
      await answered.fired;
    });
    await turns.take(async () => order.push("the next"));
    expect(order).toEqual(["the next"]);
    answered.fire();
    await waiting;
  });
});

describe("an archive", () => {
  it("goes where the ticket says, with no credentials and no header of the peer's choosing", async () => {
    const [{ service, peer, seen }, bucket] = [await linkTo(), await serve()];
    for (const url of ["/objects/a?signature=1", `${bucket.url}/a`]) {
      await service.sendArchive(peer, SHA256, { url, headers: { "x-chosen": "1" } });
    }
    for (const { headers, body } of [seen[0], bucket.seen[0]]) {
      expect(Object.keys(headers).sort()).toEqual(["connection", "content-length", "host", "x-amz-checksum-sha256"]);
      expect(body.equals(ARCHIVE)).toBe(true);
    }
  });

  it("is not aimed at this machine by a peer elsewhere, and says why it was refused", async () => {
    const { service, peer, seen } = await linkTo((response) =>
      response.writeHead(403).end("<Message>Expired</Message>"),
    );
    const far = { ...peer, url: "https://peer.invalid" };
    await expect(service.sendArchive(far, SHA256, { url: peer.url, headers: {} })).rejects.toThrow("neither its own");
    expect(seen).toEqual([]);
    const refused = service.sendArchive(peer, SHA256, { url: "/a?signature=1", headers: {} });
    await expect(refused).rejects.toThrow(new Error(`${peer.url} did not take the upload: Expired`));
  });
});

describe("on AWS", () => {
  const ROLE = { accessKeyId: "ASIAPEER", secretAccessKey: "peer-secret", sessionToken: "peer-session" };
  const roleArn = "arn:aws:iam::210987654321:role/partner";

  async function lambdaWith(answer) {
    const aws = await serve(answer);
    const settings: any = { aws: { region: "eu-west-1" }, bucket: "files" };
    const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
    return { peers: awsClients(settings, { endpoint: aws.url, credentials }).peers, asked: aws.seen };
  }

  it("keeps a secret's token until the peer refuses it, and reads no file", async () => {
    const { peers, asked } = await lambdaWith((response, { length }) =>
      response.end(`{"SecretString":"token${length}\\n"}`),
    );
    const { url, seen } = await serve((response, { length }) => response.writeHead(length === 2 ? 401 : 200).end());
    const tokenSecret = "arn:aws:secretsmanager:us-west-2:123456789012:secret:lab-a1B2c3";
    for (let times = 0; times < 3; times++) await peers.send({ url, tokenSecret }, GREET);
    expect(seen.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer token1",
      "Bearer token1",
      "Bearer token2",
    ]);
    expect(JSON.parse(asked[0].body)).toEqual({ SecretId: tokenSecret });
    expect(asked[0].headers.authorization).toContain("/us-west-2/secretsmanager/");
    await expect(peers.send({ url, tokenFile: join(temporaryFolder(), "token") }, GREET)).rejects.toThrow(
      "reads no token file",
    );
  });

  it("signs as the peer's role, which it assumes once, with the external id", async () => {
    const { peers, asked } = await lambdaWith((response, seen) =>
      seen.at(-1).body.includes("ExternalId=agreed")
        ? response.end(`<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>${ROLE.accessKeyId}</AccessKeyId>
            <SecretAccessKey>${ROLE.secretAccessKey}</SecretAccessKey><SessionToken>${ROLE.sessionToken}</SessionToken>
            </Credentials></AssumeRoleResult></AssumeRoleResponse>`)
        : response
            .writeHead(403)
            .end("<ErrorResponse><Error><Code>AccessDenied</Code><Message>denied</Message></Error></ErrorResponse>"),
    );
    const { url, seen } = await serve();
    await expect(peers.send({ url, roleArn }, GREET)).rejects.toThrow(`cannot assume the role ${roleArn}: denied`);
    const peer = { url, roleArn, externalId: "agreed" };
    await Promise.all([1, 2].map(() => peers.send(peer, { method: "PUT", path: "/v1/hosted/k?a=b%2F", body: '"é"' })));
    expect(asked).toHaveLength(2);
    expect(new URLSearchParams(String(asked[1].body)).get("RoleArn")).toBe(roleArn);

    const [{ method, headers, body }] = seen;
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
    const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
    const signer = new SignatureV4({ service: "execute-api", region: "eu-west-1", credentials: ROLE, sha256: Sha256 });
    const arrived = {
      method,
      protocol: "http:",
      hostname: "127.0.0.1",
      path: "/v1/hosted/k",
      query: { a: "b/" },
      body,
    };
    const signed = Object.fromEntries(
      names.filter((name) => name !== "x-amz-content-sha256").map((name) => [name, headers[name]]),
    );
    expect((await signer.sign({ ...arrived, headers: signed }, { signingDate })).headers.authorization).toBe(
      headers.authorization,
    );
  });

  it("streams an archive from its bucket", async () => {
    const { peers, asked } = await lambdaWith((response) => response.end(ARCHIVE));
    const { url, seen } = await serve();
    await peers.sendArchive({ url, roleArn }, SHA256, { url: "/objects/a", headers: {} });
    expect(asked[0].url).toContain(`/files/${archiveKey(SHA256)}`);
    expect(seen[0].body.equals(ARCHIVE)).toBe(true);
  });
});
