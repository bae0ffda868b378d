import type { PeerAddress } from "../../contract/schema/peer.ts";
import { OWN_ID, PEERS, peerKey } from "../keys.ts";
import { Table, type TablePorts } from "../table.ts";

export interface Peer extends PeerAddress {
  name: string;
  /** Its own id, once it has answered. */
  id?: string;
  /** Who this scheduler counted as there, at the same time. */
  user?: string | null;
}

export const peerDirectory = new Table<Peer>();

export async function readPeer(ports: TablePorts, name: string): Promise<Peer | undefined> {
  return (await peerDirectory.get(ports, peerKey(name)))?.value;
}

export async function readPeers(ports: TablePorts): Promise<Peer[]> {
  return (await peerDirectory.all(ports, PEERS)).map(({ value }) => value);
}

const identity = new Table<{ id: string }>();

/** This scheduler's id among its peers. It is drawn when it is first needed, and never changes. */
export async function ownId(ports: TablePorts): Promise<string> {
  const draw = (): string => Array.from({ length: 32 }, () => Math.floor(ports.random() * 16).toString(16)).join("");
  return ((await identity.get(ports, OWN_ID)) ?? (await identity.putIfAbsent(ports, OWN_ID, { id: draw() }))).value.id;
}

export async function hasHadPeers(ports: TablePorts): Promise<boolean> {
  return (await identity.get(ports, OWN_ID)) !== undefined;
}
