import { X509Certificate } from "node:crypto";
import { Refusal } from "../../contract/errors.ts";

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]*)-----END CERTIFICATE-----/g;

/** The certificates in PEM text, and nothing else of it, since such a file may hold their key too. */
export function certificatesIn(name: string, text: string): string {
  const blocks = [...text.matchAll(PEM_CERTIFICATE)];
  if (blocks.length === 0) throw new Refusal(`${name}: expected PEM, with a line -----BEGIN CERTIFICATE-----`);
  try {
    return blocks.map(([, base64 = ""]) => new X509Certificate(Buffer.from(base64, "base64")).toString()).join("");
  } catch {
    throw new Refusal(`${name}: a certificate in it is damaged`);
  }
}
