import { defaultProvider } from "@aws-sdk/credential-provider-node";
import type { Signer } from "../shared/contract/api/signer.ts";
import { messageOf } from "../shared/contract/errors.ts";
import { apiGatewaySigner } from "../shared/rules/sigv4.ts";
import { SlotwiseError } from "./errors.ts";

/** Signs for API Gateway with the usual credential chain, which refreshes what it finds before that expires. */
export function createSigner(region: string): Signer {
  const chain = defaultProvider();
  const credentials = () =>
    chain().catch((cause: unknown) => {
      const advice = "Set AWS_PROFILE, or sign in with `aws sso login`.";
      throw new SlotwiseError(`no AWS credentials: ${messageOf(cause)}\n${advice}`, "unreachable", { cause });
    });
  return apiGatewaySigner(region, credentials);
}
