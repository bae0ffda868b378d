import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import type { Readable } from "node:stream";
import { isLoopback, isSecure, urlUnder } from "../shared/contract/api/address.ts";
import { CHECKSUM_HEADER } from "../shared/contract/archive.ts";
import { bounds } from "../shared/contract/bounds.ts";
import type { PeerAddress } from "../shared/contract/schema/peer.ts";
import { SECOND } from "../shared/contract/units.ts";
import { asText } from "../shared/ports/peers/call.ts";
import type { PeerService } from "../shared/ports/services.ts";
import { type CredentialOptions, peerCredentials } from "./peer-credentials.ts";
import { exchange, NoAnswerInTime, StaleConnection } from "./peer-exchange.ts";

export interface PeerServiceOptions extends CredentialOptions {
  openArchive(sha256: string): Promise<{ stream: Readable; bytes: number }>;
  /** How long a peer has to answer. One that has not is left alone for as long again. */
  patienceMilliseconds?: number;
}

/** The connections to one address. */
interface Line {
  agent: HttpAgent;
  usedAt: number;
  timedOut?: { error: Error; until: number };
}

/** A peer on AWS may have a Lambda to start, and this one's own Lambda has 30 s in all. */
const PATIENCE = 6 * SECOND;
/** Less than a local scheduler keeps a connection. It is measured by the clock, since a frozen Lambda runs no timers. */
const LONGEST_IDLE = 45 * SECOND;
/** A piece of an output file, as base64. */
const MOST_ANSWER_BYTES = bounds.outputPieceBytes * 1.5;
const MOST_RECEIPT_BYTES = 64 * 1024;

export function createPeerService(options: PeerServiceOptions): PeerService {
  const { openArchive, patienceMilliseconds: milliseconds = PATIENCE } = options;
  const credentials = peerCredentials(options);
  const lines = new Map<string, Line>();

  function lineTo(url: URL): Line {
    const known = lines.get(url.origin);
    const line = known && Date.now() - known.usedAt < LONGEST_IDLE ? known : newLine(url);
    line.usedAt = Date.now();
    lines.set(url.origin, line);
    return line;
  }

  return {
    async send(peer, { method, path, body }) {
      const url = urlUnder(baseOf(peer), path);
      const { agent, timedOut } = lineTo(url);
      if (timedOut && Date.now() < timedOut.until) throw timedOut.error;
      const sign = await credentials.signerOf(peer);
      const plain = { accept: "application/json", ...(body !== undefined && { "content-type": "application/json" }) };
      const headers = await sign(method, url, plain, body);
      const asked = { url, method, headers, body, ca: peer.ca, milliseconds, mostBytes: MOST_ANSWER_BYTES };
      try {
        // Every request between peers can be repeated.
        const answer = await exchange({ ...asked, agent }).catch((error: unknown) =>
          error instanceof StaleConnection ? exchange(asked) : Promise.reject(error),
        );
        if (answer.status === 401 || answer.status === 403) credentials.forget(peer);
        return answer;
      } catch (error) {
        // Its other connections are likely as dead as this one.
        if (error instanceof NoAnswerInTime)
          lines.set(url.origin, { ...newLine(url), timedOut: { error, until: Date.now() + milliseconds } });
        throw error;
      }
    },

    async sendArchive(peer, sha256, put) {
      const base = baseOf(peer);
      const url = uploadTarget(base, put.url);
      const { stream, bytes } = await openArchive(sha256);
      // The ticket's headers are these two, and a peer gets to choose no others.
      const headers = {
        "content-length": String(bytes),
        [CHECKSUM_HEADER]: Buffer.from(sha256, "hex").toString("base64"),
      };
      const ca = url.origin === base.origin ? peer.ca : undefined;
      const asked = { url, method: "PUT", headers, body: stream, ca, milliseconds, mostBytes: MOST_RECEIPT_BYTES };
      const { status, body } = await exchange(asked);
      if (status >= 200 && status < 300) return;
      const said = /(?:<Message>|"detail":")([^<"]*)/.exec(body)?.[1] ?? `HTTP status ${status}`;
      throw new Error(`${url.origin} did not take the upload: ${asText(said)}`);
    },
  };
}

function newLine({ protocol }: URL): Line {
  const Agent = protocol === "https:" ? HttpsAgent : HttpAgent;
  return { agent: new Agent({ keepAlive: true, maxFreeSockets: 8, timeout: LONGEST_IDLE }), usedAt: Date.now() };
}

function baseOf({ url }: PeerAddress): URL {
  const base = new URL(url);
  if (isSecure(base)) return base;
  throw new Error(`${base.origin} is beyond loopback, so it has to be https://`);
}

/** A peer on another machine must not aim an upload at this one. */
function uploadTarget(base: URL, given: string): URL {
  const url = URL.canParse(given, base.href) ? new URL(given, base) : undefined;
  if (url && isSecure(url) && (isLoopback(base) || !isLoopback(url)) && !url.username && !url.password) return url;
  throw new Error("the address that it gave for the upload is neither its own nor an https:// one elsewhere");
}
