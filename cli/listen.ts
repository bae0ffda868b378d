import { isIPv6 } from "node:net";
import type { Listen } from "../local/listener.ts";
import { quote, Refusal } from "../shared/contract/errors.ts";
import { HOST } from "../shared/contract/schema/peer.ts";
import { typedPath } from "./absolute-path.ts";

export interface ListenFlags {
  listen?: Listen;
  tlsCert?: string;
  tlsKey?: string;
  advertise?: string;
}

/** A name or an address, without the brackets of IPv6. */
function hostIn(typed: string): string | undefined {
  const host = typed.trim().replace(/^\[(.*)\]$/, "$1");
  const isWellFormed = URL.canParse(`http://${isIPv6(host) ? `[${host}]` : `${host}:1`}`);
  return isWellFormed && HOST.test(host) ? host : undefined;
}

export function readListen(typed: string): Listen {
  const [, before = "", port] = /^(\[.*\]|[^:]+):(\d{1,5})$/.exec(typed.trim()) ?? [];
  const host = hostIn(before);
  if (host && Number(port) <= 65_535) return { host, port: Number(port) };
  throw new Refusal(`--listen: expected HOST:PORT, such as 0.0.0.0:8470 or [::]:8470, not ${quote(typed)}`);
}

export function readAdvertise(typed: string): string {
  const host = hostIn(typed);
  if (host && !["0.0.0.0", "::"].includes(host)) return host;
  throw new Refusal(`--advertise: expected this machine's name or address, without a port, not ${quote(typed)}`);
}

export function listenOf({ listen, tlsCert, tlsKey }: ListenFlags): Listen | undefined {
  if (tlsCert === undefined && tlsKey === undefined) return listen;
  if (!listen) throw new Refusal("--tls-cert and --tls-key go only with --listen");
  if (tlsCert === undefined || tlsKey === undefined) throw new Refusal("give both --tls-cert and --tls-key");
  return { ...listen, tls: { cert: typedPath(tlsCert), key: typedPath(tlsKey) } };
}
