import { messageOf } from "../../contract/errors.ts";

const UNTRUSTED = "its certificate is not trusted";

const FAULTS: Record<string, string> = {
  DEPTH_ZERO_SELF_SIGNED_CERT: `${UNTRUSTED}: it is self-signed`,
  SELF_SIGNED_CERT_IN_CHAIN: `${UNTRUSTED}: its authority is unknown`,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: `${UNTRUSTED}: its authority is unknown`,
  UNABLE_TO_GET_ISSUER_CERT: `${UNTRUSTED}: its chain is incomplete`,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: `${UNTRUSTED}: its authority is unknown`,
  CERT_SIGNATURE_FAILURE: `${UNTRUSTED}: its signature is wrong`,
  CERT_HAS_EXPIRED: "its certificate has expired",
  CERT_NOT_YET_VALID: "its certificate is not valid yet, by the clock here",
};

/** Why TLS could not be set up with a server, if that is what the error is about. */
export function tlsFault(error: unknown): string | undefined {
  const { code = "", host, cert } = error as { code?: string; host?: string; cert?: { subjectaltname?: string } };
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return `its certificate is for another name than ${host}: it has ${cert?.subjectaltname ?? "no subjectAltName"}`;
  }
  return /wrong version number|packet length too long/.test(messageOf(error)) ? "it does not speak TLS" : FAULTS[code];
}
