import type { Environment } from "../../contract/schema/fields.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";

/** Below the ports of multi-node jobs, and those that outgoing connections draw from. */
export const PARTY_PORTS = { first: 15_000, last: 19_999 };

function stemOf(party: string): string {
  return `SLOTWISE_PARTY_${party.toUpperCase().replaceAll("-", "_")}`;
}

/** The parties by the start of their variables. Two whose names give the same get none, so nobody dials the wrong one. */
function byStem(parties: Record<string, Endpoint>): [string, Endpoint][] {
  const all = Object.entries(parties).map(([party, endpoint]): [string, Endpoint] => [stemOf(party), endpoint]);
  return all.filter(([stem]) => all.filter(([other]) => other === stem).length === 1);
}

export function partyVariables(parties: Record<string, Endpoint> = {}): Environment {
  return Object.fromEntries(
    byStem(parties).flatMap(([stem, { address, port }]) => [
      ...(address === undefined ? [] : [[`${stem}_ADDR`, address]]),
      [`${stem}_PORT`, String(port)],
    ]),
  );
}
