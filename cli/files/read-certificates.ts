import { certificatesIn } from "../../shared/rules/peers/certificates.ts";
import { readText } from "./read-text.ts";

export async function readCertificates(path: string): Promise<string> {
  const { name, text } = await readText(path);
  return certificatesIn(name, text);
}
