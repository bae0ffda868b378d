import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";

/** A self-signed certificate and its key, as files in a new folder under `parent`. With 0 days it has expired. */
export function selfSigned(parent: string, { name = "IP:127.0.0.1", days = 2 } = {}) {
  const folder = mkdtempSync(join(parent, "tls-"));
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const openssl = (args: string, input?: Buffer) =>
    execFileSync("openssl", args.split(" "), { cwd: folder, input, stdio: "pipe" });
  const curve = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  const fresh = openssl(`req -x509 ${curve} -keyout key.pem -subj /CN=test -addext subjectAltName=${name}`);
  openssl(`x509 -signkey key.pem -days ${days} -out cert.pem`, fresh);
  return { cert, key };
}
