import type { hostedRoutes } from "../../contract/api/hosted-routes.ts";
import type { RouteResponse } from "../../contract/api/route.ts";
import { quote } from "../../contract/errors.ts";
import { peerKey } from "../keys.ts";
import type { Ports } from "../ports.ts";
import { callPeer, PeerTrouble } from "./call.ts";
import { ownId, type Peer, peerDirectory, readPeers } from "./directory.ts";

export type Greeting = RouteResponse<typeof hostedRoutes.greet>;

/** Why the scheduler with this id cannot be the peer of this name, if it cannot. */
export async function idObstacle(ports: Ports, name: string, id: string): Promise<string | undefined> {
  if (id === (await ownId(ports))) return "it is this scheduler itself, or was restored from a backup of it";
  const twin = (await readPeers(ports)).find((other) => other.id === id && other.name !== name);
  return twin && `it is the same scheduler as the peer ${quote(twin.name)}`;
}

/** Greets a peer, and stores who it is if it had not answered before. It throws `PeerTrouble`. */
export async function identify(ports: Ports, peer: Peer): Promise<Greeting> {
  const greeting = await callPeer(ports, peer, "greet", {});
  const { id, user } = greeting;
  if (peer.id === id) return greeting;
  const obstacle = peer.id ? "another scheduler answers at its address now" : await idObstacle(ports, peer.name, id);
  if (obstacle) throw new PeerTrouble(obstacle, "refused");
  await peerDirectory.update(ports, peerKey(peer.name), (stored) =>
    stored?.url === peer.url && !stored.id ? { ...stored, id, user } : undefined,
  );
  return greeting;
}
