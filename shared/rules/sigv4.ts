import { Sha256 } from "@aws-crypto/sha256-js";
import { SignatureV4, type SignatureV4Init } from "@smithy/signature-v4";
import type { Signer } from "../contract/api/signer.ts";

export function apiGatewaySigner(region: string, credentials: SignatureV4Init["credentials"]): Signer {
  const signature = new SignatureV4({ service: "execute-api", region, credentials, sha256: Sha256 });

  return async (method, url, headers, body) => {
    const query = Object.fromEntries([...url.searchParams.keys()].map((key) => [key, url.searchParams.getAll(key)]));
    const { protocol, hostname, pathname: path, host } = url;
    const signed = await signature.sign({
      method,
      protocol,
      hostname,
      path,
      query,
      headers: { ...headers, host },
      body,
    });
    return signed.headers;
  };
}
