import { quote, Refusal } from "../../contract/errors.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Worker } from "./effective.ts";
import { NO_OUTPUTS } from "./folders.ts";

/** Below the ports of multi-node jobs, and those that outgoing connections draw from. */
export const PARTY_PORTS = { first: 15_000, last: 19_999 };

/** The exit code when a job cannot tell the other parties its address. Its log says why. */
const RENDEZVOUS_EXIT_CODE = 122;
const LONGEST_HOST_NAME = 253;
const PREFIX = "SLOTWISE_PARTY_";

function stemOf(party: string): string {
  return party.toUpperCase().replaceAll("-", "_");
}

/** Another party whose variables would have the same names. */
function namesakeOf(party: string, parties: string[]): string | undefined {
  return parties.find((other) => other !== party && stemOf(other) === stemOf(party));
}

/** The parties whose addresses a job learns only once it runs. An optional one may never start, so nobody waits for it. */
function awaitedBy({ hostProcesses }: Settings, { rendezvous, parties = {} }: Spec): string[] {
  if (hostProcesses || !rendezvous) return [];
  return Object.entries(parties).flatMap(([party, { optional, at }]) => (optional || at ? [] : party));
}

/** Two parties whose names give the same variables get none, so that nobody dials the wrong one. */
export function partyVariables(settings: Settings, spec: Spec, parties?: Record<string, Endpoint>): Environment {
  if (!parties) return {};
  const [names, awaited] = [Object.keys(parties), awaitedBy(settings, spec)];
  return Object.fromEntries(
    Object.entries(parties)
      .filter(([party]) => !namesakeOf(party, names))
      .flatMap(([party, { address, port }]) => [
        ...(address === undefined || awaited.includes(party) ? [] : [[`${PREFIX}${stemOf(party)}_ADDR`, address]]),
        [`${PREFIX}${stemOf(party)}_PORT`, String(port)],
      ]),
  );
}

export function isPartyVariable(name: string): boolean {
  return name.startsWith(PREFIX);
}

/** Whether a run is known to need its parties' variables. Any other may have been written before there were any. */
export function mustMeet({ rendezvous, parties = {} }: Spec): boolean {
  return rendezvous === true || Object.values(parties).some(({ at }) => at !== undefined);
}

/** Stands in at submit for the endpoints that a run's jobs must have room for. */
export function largestMeeting(spec: Spec): Record<string, Endpoint> | undefined {
  if (!mustMeet(spec)) return undefined;
  const remote = { address: "x".repeat(LONGEST_HOST_NAME), port: PARTY_PORTS.last };
  return Object.fromEntries(
    Object.entries(spec.parties ?? {}).map(([party, { at }]) => [party, at ? remote : { port: PARTY_PORTS.last }]),
  );
}

export function checkMeeting({ hostProcesses, outputs }: Settings, spec: Spec): void {
  if (!mustMeet(spec)) return;
  const names = Object.keys(spec.parties ?? {});
  for (const party of names) {
    const other = namesakeOf(party, names);
    if (other)
      throw new Refusal(
        `parties: ${quote(party)} and ${quote(other)} would both become ${PREFIX}${stemOf(party)}_ADDR`,
      );
  }
  if (spec.rendezvous && spec.parties && !hostProcesses && !outputs) throw new Refusal(`rendezvous: ${NO_OUTPUTS}`);
}

/**
 * Lines of `sh` with which jobs on AWS learn each other's addresses, from files in their output folder. Batch runs a
 * job in its host's network, so the host's address is the job's. The work is done in subshells, which leave the
 * job's own variables alone.
 */
export function rendezvousLines(settings: Settings, { spec, party = "", rank }: Worker): string[] {
  const awaited = awaitedBy(settings, spec);
  if (awaited.length === 0) return [];
  const within = (file: string): string =>
    `PATH=$PATH:/usr/bin:/bin; f="$SLOTWISE_OUTPUT_DIR/.parties/$SLOTWISE_ATTEMPT/${file}"`;
  const publish = [
    within(stemOf(party)),
    String.raw`a=$(hostname -i | tr ' ' '\n' | grep -E '^[0-9.]+$' | grep -Ev '^(127|169\.254)\.' | head -n 1)`,
    `[ -n "$a" ] || ! echo 'slotwise: for the rendezvous, hostname -i must give this host an IPv4 address' >&2 || exit`,
    `mkdir -p "\${f%/*}" && echo "$a" >"$f.new" && mv "$f.new" "$f"`,
  ];
  const read = [
    within("$SLOTWISE_AWAITED"),
    `[ -s "$f" ] || echo "slotwise: waiting for the address of party $SLOTWISE_AWAITED" >&2`,
    `until [ -s "$f" ]; do sleep 1; done`,
    `cat "$f"`,
  ];
  const stems = awaited.map(stemOf).join(" ");
  return [
    ...(rank === 0 && awaited.includes(party) ? [`(${publish.join("; ")}) || exit ${RENDEZVOUS_EXIT_CODE}`] : []),
    `for SLOTWISE_AWAITED in ${stems}; do export "${PREFIX}\${SLOTWISE_AWAITED}_ADDR=$(${read.join("; ")})"; done`,
  ];
}
