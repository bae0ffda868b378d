import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4 } from "@smithy/signature-v4";
import { messageOf } from "../shared/contract/errors.ts";
import { SlotwiseError } from "./errors.ts";

export type Signer = (method: string, url: URL, headers: Headers, body?: string | Uint8Array) => Promise<Headers>;

/** Signs for API Gateway with the usual credential chain, which refreshes what it finds before that expires. */
export function createSigner(region: string): Signer {
  const chain = defaultProvider();
  const credentials = () =>
    chain().catch((cause: unknown) => {
      const advice = "Set AWS_PROFILE, or sign in with `aws sso login`.";
      throw new SlotwiseError(`no AWS credentials: ${messageOf(cause)}\n${advice}`, "unreachable", { cause });
    });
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

export type Headers = Record<string, string>;
