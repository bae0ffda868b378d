import { readFileSync, statSync } from "node:fs";
import { Refusal, readFault } from "../../shared/contract/errors.ts";
import { decodeText } from "../../shared/rules/decode-text.ts";
import { certificatesIn } from "../../shared/rules/peers/certificates.ts";

const MOST_BYTES = 1024 ** 2;

/** `file` is absolute. */
export function readCertificates(file: string): string {
  let bytes: Buffer;
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MOST_BYTES) throw new Error("it is not a plain file of at most 1 MB");
    bytes = readFileSync(file);
  } catch (error) {
    throw new Refusal(`cannot read the certificates in ${file}: ${readFault(error)}`);
  }
  return certificatesIn(file, decodeText(file, bytes));
}
