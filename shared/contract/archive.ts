// An archive is a plain tar file, named by its SHA-256. It is not compressed, because zlib's output differs between
// versions, and the same folder has to get the same name everywhere.

export const ARCHIVE_NAME = /^[0-9a-f]{64}$/;

/** S3 acts on a checksum only if it comes as this header. */
export const CHECKSUM_HEADER = "x-amz-checksum-sha256";

/** The key holds the format's version. */
export function archiveKey(sha256: string): string {
  return `uploads/v1/${sha256}.tar`;
}
