import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, unwatchFile, watchFile } from "node:fs";
import { createServer as createHttpServer, type RequestListener, type Server } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname } from "node:os";
import { createSecureContext } from "node:tls";
import { isLoopback } from "../shared/contract/api/address.ts";
import { messageOf, quote, Refusal, readFault } from "../shared/contract/errors.ts";
import { HOST } from "../shared/contract/schema/peer.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { SECOND } from "../shared/contract/units.ts";
import { decodeText } from "../shared/rules/decode-text.ts";
import { certificatesIn } from "../shared/rules/peers/certificates.ts";

/** A second address of the API, for peers and for users on other machines. */
export interface Listen {
  /** An IPv6 address is without brackets. */
  host: string;
  port: number;
  /** The paths of PEM files. */
  tls?: { cert: string; key: string };
}

/** Strangers can connect, so what one can hold before showing a token is bounded. An upload may take long. */
const LIMITS = {
  handshakeTimeout: 10 * SECOND,
  headersTimeout: 10 * SECOND,
  connectionsCheckingInterval: 2 * SECOND,
  requestTimeout: 3_600 * SECOND,
  keepAliveTimeout: 60 * SECOND,
};
const LONGEST_SILENCE = 60 * SECOND;
const MOST_CONNECTIONS = 512;
const MOST_FROM_ONE_ADDRESS = 128;
const RENEWAL_POLL = 5 * SECOND;

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "it is in use",
  EADDRNOTAVAIL: "this machine has no such address",
  ENOTFOUND: "that name is unknown",
  EACCES: "permission denied",
};

function inUrl(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

/** What others call this machine, unless `--advertise` says. */
export function hostOf(listen: Listen | undefined): string {
  if (!listen) return "127.0.0.1";
  return ["0.0.0.0", "[::]"].includes(new URL(`http://${inUrl(listen.host)}`).hostname) ? hostname() : listen.host;
}

/** Refuses what could not be served, before anything has started. */
export function checkListen(listen: Listen, advertise = hostOf(listen)): void {
  const { host, tls } = listen;
  if (!HOST.test(advertise))
    throw new Refusal(`${quote(advertise)} is no name that others can dial. Give --advertise.`);
  if (tls) readKeys(tls);
  else if (!isLoopback(new URL(`http://${inUrl(host)}`))) {
    throw new Refusal(`--listen: ${host} is beyond loopback, so it needs TLS. Give --tls-cert and --tls-key.`);
  }
}

export async function startListener(
  listen: Listen,
  respond: RequestListener,
  log: Log,
): Promise<{ server: Server; url: string }> {
  const { host, port, tls } = listen;
  const server = tls ? secureServer(tls, log) : createHttpServer(LIMITS);
  server.on("request", respond).on("checkContinue", respond).setTimeout(LONGEST_SILENCE);
  limitConnections(server);
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    server.close();
    const cause = LISTEN_FAULTS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
    throw new Refusal(`cannot listen on ${inUrl(host)}:${port}: ${cause}`, "conflict");
  }
  server.on("error", (error) => log.warn(`--listen: ${messageOf(error)}`));
  return {
    server,
    url: `${tls ? "https" : "http"}://${inUrl(hostOf(listen))}:${(server.address() as AddressInfo).port}`,
  };
}

function limitConnections(server: Server): void {
  const open = new Map<string | undefined, number>();
  server.maxConnections = MOST_CONNECTIONS;
  server.on("connection", (socket) => {
    const { remoteAddress } = socket;
    const count = (change: number): number => {
      const now = (open.get(remoteAddress) ?? 0) + change;
      if (now > 0) open.set(remoteAddress, now);
      else open.delete(remoteAddress);
      return now;
    };
    socket.once("close", () => count(-1));
    if (count(1) > MOST_FROM_ONE_ADDRESS) socket.destroy();
  });
}

/** It takes up a renewed certificate without a restart. */
function secureServer(files: NonNullable<Listen["tls"]>, log: Log): Server {
  const keys = readKeys(files);
  const { validTo } = new X509Certificate(keys.cert);
  if (Date.parse(validTo) < Date.now()) log.warn(`the certificate in ${files.cert} expired on ${validTo}`);
  const server = createHttpsServer({ ...LIMITS, ...keys });
  const renew = (): void => {
    try {
      server.setSecureContext(readKeys(files));
      log.info(`serving the new certificate in ${files.cert}`);
    } catch (error) {
      log.warn(`the old certificate stays in use: ${messageOf(error)}`);
    }
  };
  for (const file of [files.cert, files.key]) {
    watchFile(file, { interval: RENEWAL_POLL, persistent: false }, renew);
    server.once("close", () => unwatchFile(file, renew));
  }
  return server;
}

function readKeys(files: NonNullable<Listen["tls"]>): { cert: string; key: string } {
  const keys = {
    cert: certificatesIn(files.cert, readPem("--tls-cert", files.cert)),
    key: readPem("--tls-key", files.key),
  };
  try {
    createSecureContext(keys);
    return keys;
  } catch (error) {
    const fault = /mismatch/.test(messageOf(error))
      ? `is not the key of the certificate in ${files.cert}`
      : keys.key.includes("ENCRYPTED")
        ? "has a passphrase. Give a key without one"
        : `holds no usable PEM key (${messageOf(error)})`;
    throw new Refusal(`--tls-key: ${files.key} ${fault}`);
  }
}

function readPem(flag: string, file: string): string {
  try {
    return decodeText(file, readFileSync(file));
  } catch (error) {
    throw new Refusal(`${flag}: cannot read ${file}: ${readFault(error)}`);
  }
}
