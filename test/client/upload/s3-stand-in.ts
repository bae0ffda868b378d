import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4 } from "@smithy/signature-v4";
import { onTestFinished } from "vitest";

export const REGION = "eu-west-1";
export const ROLE = {
  accessKeyId: "ASIADUMMY",
  secretAccessKey: "dummy/secret+key",
  sessionToken: "dummy+session/token==",
};

async function listen(answer): Promise<string> {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

/** What ECS serves a container's role from. */
export function startCredentials({ accessKeyId, secretAccessKey, sessionToken } = ROLE): Promise<string> {
  const body = JSON.stringify({ AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, Token: sessionToken });
  return listen((request, response) => response.writeHead(request.url === "/role" ? 200 : 404).end(body));
}

/** S3 for requests that ROLE has signed. Each of `faults` takes one request that gets that far. */
export async function startS3() {
  const objects = new Map<string, Buffer>();
  const methods: string[] = [];
  const faults: Record<string, ((response) => void)[]> = { GET: [], PUT: [], HEAD: [] };
  const origin = await listen(async (request, response) => {
    const refuse = (status, code) => response.writeHead(status).end(`<Error><Message>${code}</Message></Error>`);
    const url = new URL(request.url, origin);
    const body = await buffer(request);
    methods.push(request.method);
    if (!(await (request.headers.authorization ? isSigned : isPresigned)(request, url)))
      return refuse(403, "Signature");
    const fault = faults[request.method].shift();
    if (fault) return fault(response);
    if (request.method !== "PUT") {
      return objects.has(url.pathname) ? response.end(objects.get(url.pathname)) : refuse(404, "NoSuchKey");
    }
    const checksum = request.headers["x-amz-checksum-sha256"];
    if (checksum && checksum !== createHash("sha256").update(body).digest("base64")) return refuse(400, "BadDigest");
    objects.set(url.pathname, body);
    response.end();
  });
  return { origin, objects, methods, faults };
}

/** The bootstrap signs by hand, so the SDK's signer checks it. */
async function isSigned({ method, headers }, url: URL): Promise<boolean> {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
  const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
  const signer = new SignatureV4({ service: "s3", region: REGION, credentials: ROLE, sha256: Sha256 });
  const signed = Object.fromEntries(names.map((name) => [name, headers[name]]));
  const request = { method, protocol: "http:", hostname: url.hostname, path: url.pathname, headers: signed };
  const expected = (await signer.sign(request, { signingDate })).headers.authorization;
  return (
    expected.replaceAll(", ", ",") === headers.authorization.replaceAll(", ", ",") &&
    headers["x-amz-security-token"] === ROLE.sessionToken &&
    Math.abs(signingDate.getTime() - Date.now()) < 15 * 60_000
  );
}

/** The SDK presigns, so this checks by hand. */
function isPresigned({ method, headers }, url: URL): boolean {
  const get = (name) => url.searchParams.get(`X-Amz-${name}`) ?? "";
  const names = get("SignedHeaders").split(";");
  if (Object.keys(headers).some((name) => name.startsWith("x-amz-") && !names.includes(name))) return false;
  const query = url.search
    .slice(1)
    .split("&")
    .filter((pair) => !pair.startsWith("X-Amz-Signature="));
  const lines = names.map((name) => `${name}:${headers[name]}\n`).join("");
  const canonical = [method, url.pathname, query.sort().join("&"), lines, names.join(";"), "UNSIGNED-PAYLOAD"];
  const scope = [get("Date").slice(0, 8), REGION, "s3", "aws4_request"];
  const text = [
    "AWS4-HMAC-SHA256",
    get("Date"),
    scope.join("/"),
    createHash("sha256").update(canonical.join("\n")).digest("hex"),
  ];
  const hmac = (key, part) => createHmac("sha256", key).update(part).digest();
  return (
    [...scope, text.join("\n")].reduce(hmac, Buffer.from(`AWS4${ROLE.secretAccessKey}`)).toString("hex") ===
    get("Signature")
  );
}
