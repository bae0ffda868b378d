import pMap from "p-map";
import type { UploadTicket } from "../contract/api/upload-routes.ts";
import { archiveKey, CHECKSUM_HEADER } from "../contract/archive.ts";
import { isNamed, Refusal } from "../contract/errors.ts";
import type { Spec } from "../contract/schema/spec.ts";
import type { Ports } from "./ports.ts";

/** The time to start sending. S3 lets a request that has begun go on. */
const TICKET_SECONDS = 15 * 60;

export async function isStored({ s3, settings }: Ports, sha256: string): Promise<boolean> {
  try {
    await s3.headObject({ Bucket: settings.bucket, Key: archiveKey(sha256) });
    return true;
  } catch (error) {
    if (isNamed(error, "NotFound")) return false;
    throw error;
  }
}

/** Says where to send an archive, unless it is stored. Only content of this very size and hash is taken there. */
export async function startUpload(ports: Ports, sha256: string, bytes: number): Promise<UploadTicket> {
  if (await isStored(ports, sha256)) return { put: null };
  const checksum = Buffer.from(sha256, "hex").toString("base64");
  const url = await ports.s3.presignPutObject({
    Bucket: ports.settings.bucket,
    Key: archiveKey(sha256),
    ContentLength: bytes,
    ChecksumSHA256: checksum,
    expiresIn: TICKET_SECONDS,
  });
  return { put: { url, headers: { "content-length": String(bytes), [CHECKSUM_HEADER]: checksum } } };
}

/** Refuses specs that name an archive which is not stored. */
export async function checkUploads(ports: Ports, specs: Spec[]): Promise<void> {
  const check = async (sha256: string): Promise<void> => {
    if (await isStored(ports, sha256)) return;
    throw new Refusal(`upload: the archive ${sha256} is not stored here. Send its folder with --upload DIR.`);
  };
  await pMap(new Set(specs.flatMap(({ upload }) => upload ?? [])), check, { concurrency: 16 });
}
