import { createHash, createHmac, randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import { createWriteStream, rmSync } from "node:fs";
import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { dirname, isAbsolute, join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import type { APIGatewayProxyStructuredResultV2 as Reply } from "aws-lambda";
import { CHECKSUM_HEADER } from "../shared/contract/archive.ts";
import { messageOf, quote } from "../shared/contract/errors.ts";
import { HOST_FILES_BUCKET } from "../shared/contract/settings.ts";
import { SECOND } from "../shared/contract/units.ts";
import type { S3Service } from "../shared/ports/services.ts";
import { problem } from "./gateway.ts";
import { makeFolder } from "./make-folder.ts";
import { codeOf, serviceError } from "./service-error.ts";
import { objectsFolder } from "./settings.ts";

export interface Objects extends S3Service {
  /** Answers a PUT to a presigned URL, and leaves any other request alone. */
  receive(request: IncomingMessage): Promise<Reply> | undefined;
}

const PRESIGNED_URL = /^\/objects\/([^/?]+)\/([^?]+)\?expires=(\d+)&signature=([0-9a-f]{64})$/;

/** S3 as files. An object appears whole or not at all. */
export function createObjects(home: string): Objects {
  const root = objectsFolder(home);
  // What a crash left half received.
  const incoming = join(root, ".incoming");
  rmSync(incoming, { recursive: true, force: true });
  const secret = randomBytes(32);
  const sign = (...parts: unknown[]): Buffer => createHmac("sha256", secret).update(parts.join("\n")).digest();

  function fileOf(bucket: string, key: string): string {
    const onHost = bucket === HOST_FILES_BUCKET;
    const file = onHost ? key : join(root, bucket, key);
    if (onHost ? isAbsolute(file) : file.startsWith(root + sep)) return file;
    throw serviceError("InvalidRequest", `${quote(key)} is no key of bucket ${quote(bucket)}`);
  }

  async function receive(request: IncomingMessage): Promise<Reply> {
    const [, bucket = "", key = "", expires, signature] = PRESIGNED_URL.exec(request.url ?? "") ?? [];
    const { "content-length": length, [CHECKSUM_HEADER]: checksum } = request.headers;
    const expected = sign(bucket, key, expires, length, checksum);
    if (!signature || !timingSafeEqual(Buffer.from(signature, "hex"), expected) || Number(expires) < Date.now()) {
      return problem(403, "This URL has expired, or was not signed for this request. Ask POST /v1/uploads again.");
    }
    try {
      await mkdir(incoming, { recursive: true, mode: 0o700 });
      await writeWhole(fileOf(bucket, key), incoming, (draft) => saveChecked(request, draft, String(checksum)));
      return { statusCode: 200 };
    } catch (error) {
      return problem(codeOf(error) === "ENOSPC" ? 507 : 400, `The archive was not stored: ${messageOf(error)}`);
    }
  }

  return {
    async putObject({ Bucket = "", Key = "", Body }) {
      const file = fileOf(Bucket, Key);
      await writeWhole(file, dirname(file), (draft) => writeFile(draft, Body));
      return {};
    },
    headObject: ({ Bucket = "", Key = "" }) =>
      stat(fileOf(Bucket, Key)).then(
        ({ size }) => ({ ContentLength: size }),
        (error) => Promise.reject(codeOf(error) === "ENOENT" ? serviceError("NotFound", `no object ${Key}`) : error),
      ),
    // The URL is relative, since an SSH tunnel may change the port.
    async presignPutObject({ Bucket, Key, ContentLength, ChecksumSHA256, expiresIn }) {
      const expires = Date.now() + expiresIn * SECOND;
      const signature = sign(Bucket, Key, expires, ContentLength, ChecksumSHA256).toString("hex");
      return `/objects/${Bucket}/${Key}?expires=${expires}&signature=${signature}`;
    },
    receive: (request) =>
      request.method === "PUT" && request.url?.startsWith("/objects/") ? receive(request) : undefined,
  };
}

async function writeWhole(file: string, drafts: string, write: (draft: string) => Promise<void>): Promise<void> {
  makeFolder(dirname(file));
  const draft = join(drafts, `.${randomUUID()}`);
  try {
    await write(draft);
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

async function saveChecked(request: IncomingMessage, file: string, checksum: string): Promise<void> {
  const hash = createHash("sha256");
  async function* hashed(): AsyncIterable<Buffer> {
    // The connection has to outlive a failed write, to carry the answer.
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      hash.update(chunk);
      yield chunk;
    }
  }
  // Synced, because an archive is never sent again once its name is there.
  await pipeline(hashed, createWriteStream(file, { mode: 0o600, flush: true }));
  if (hash.digest("base64") !== checksum) throw new Error("its content does not match its SHA-256.");
}
