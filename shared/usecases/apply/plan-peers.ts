import type { ApplyReport, Outcome } from "../../contract/api/schedule-views.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import { type PeerAddress, peerSchema } from "../../contract/schema/peer.ts";
import type { Context } from "../../engine/context.ts";
import { type Peer, readPeers } from "../../ports/peers/directory.ts";
import { requireRole } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { checkAddress, checkPeerCount, planPeer, writePeer } from "../peers/directory.ts";
import { checking } from "./plan.ts";

const FIELDS = peerSchema.keyof().options;

/** Greets those that change, all at once, since each may keep the request waiting. */
export async function planPeers(
  context: Context,
  principal: Principal,
  declared: Record<string, PeerAddress>,
): Promise<{ changes: NonNullable<ApplyReport["peerChanges"]>; warnings: string[]; write(): Promise<void> }> {
  const entries = Object.entries(declared);
  const existing = entries.length > 0 ? await readPeers(context) : [];
  checkPeerCount([...existing.map(({ name }) => name), ...Object.keys(declared)]);
  const warnings: string[] = [];
  const changed: Peer[] = [];
  const plan = async (name: string, given: PeerAddress): Promise<Outcome> => {
    const [address, before] = [checkAddress(context, given), existing.find((peer) => peer.name === name)];
    if (before && FIELDS.every((field) => before[field] === address[field])) return "unchanged";
    requireRole(principal, "admin", "changing a peer");
    const { peer, warnings: own } = await planPeer(context, name, address);
    const twin = changed.find(({ id, url }) => url === peer.url || (id !== undefined && id === peer.id));
    if (twin) throw new Refusal(`it is the same scheduler as the peer ${quote(twin.name)}`, "conflict");
    changed.push(peer);
    warnings.push(...own);
    return before ? "updated" : "created";
  };
  const changes = await Promise.all(
    entries.map(async ([name, address]) => ({
      kind: "peer" as const,
      name,
      outcome: await checking(`peers.${name}`, () => plan(name, address)),
    })),
  );
  return {
    changes,
    warnings: warnings.sort(),
    write: async () => {
      for (const peer of changed) await writePeer(context, peer);
    },
  };
}
