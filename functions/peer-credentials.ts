import { readFile, stat } from "node:fs/promises";
import { regionIn } from "../shared/contract/api/address.ts";
import type { Signer } from "../shared/contract/api/signer.ts";
import { readFault } from "../shared/contract/errors.ts";
import type { PeerAddress } from "../shared/contract/schema/peer.ts";
import { MINUTE } from "../shared/contract/units.ts";
import { MOST_TOKEN_BYTES, tokenIn } from "../shared/rules/people/token-file.ts";
import type { ClientOptions } from "./aws-options.ts";

export interface CredentialOptions {
  /** A Lambda's files are not its admin's to send anywhere. */
  readsFiles: boolean;
  /** Where secrets are, and where a peer is if its URL does not say. */
  region?: string;
  aws?: ClientOptions;
}

export interface PeerCredentials {
  signerOf(peer: PeerAddress): Promise<Signer>;
  /** After a refusal, so that a secret which has been changed is read again. */
  forget(peer: PeerAddress): void;
}

const KEPT = { secret: 5 * MINUTE, role: 50 * MINUTE };

export function peerCredentials({ readsFiles, region, aws = {} }: CredentialOptions): PeerCredentials {
  const kept = new Map<string, { signer: Promise<Signer>; until: number }>();
  const keyOf = ({ url, tokenSecret, roleArn, externalId }: PeerAddress): string =>
    JSON.stringify([url, tokenSecret, roleArn, externalId]);
  const forget = (peer: PeerAddress): void => void kept.delete(keyOf(peer));

  async function fromAws({ url, tokenSecret, roleArn = "", externalId }: PeerAddress): Promise<Signer> {
    const { assumeRole, readTokenSecret } = await import("./peer-aws.ts");
    if (tokenSecret) return bearer(await readTokenSecret(tokenSecret, region, aws));
    const itsRegion = regionIn(new URL(url)) ?? region;
    if (itsRegion) return assumeRole({ roleArn, externalId }, itsRegion, aws);
    throw new Error("cannot sign for it: its URL names no Region, and the scheduler has no AWS_REGION");
  }

  async function signerOf(peer: PeerAddress): Promise<Signer> {
    if (peer.tokenFile && !readsFiles) throw new Error("a deployment on AWS reads no token file");
    if (peer.tokenFile) return bearer(await readTokenFile(peer.tokenFile));
    const known = kept.get(keyOf(peer));
    if (known && known.until > Date.now()) return known.signer;
    const signer = fromAws(peer);
    kept.set(keyOf(peer), { signer, until: Date.now() + (peer.roleArn ? KEPT.role : KEPT.secret) });
    signer.catch(() => forget(peer));
    return signer;
  }

  return { signerOf, forget };
}

function bearer(token: string): Signer {
  return async (_method, _url, headers) => ({ ...headers, authorization: `Bearer ${token}` });
}

async function readTokenFile(file: string): Promise<string> {
  let bytes: Buffer;
  try {
    const stats = await stat(file);
    if (!stats.isFile()) throw new Error("it is not a plain file");
    if (stats.size > MOST_TOKEN_BYTES) throw new Error(`it is larger than ${MOST_TOKEN_BYTES / 1024} KB`);
    bytes = await readFile(file);
  } catch (error) {
    throw new Error(`cannot read the token file ${file}: ${readFault(error)}`);
  }
  return tokenIn(`the token file ${file}`, bytes);
}
