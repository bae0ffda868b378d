import { quote, Refusal, unknownName } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { firstUnfilled } from "../spec/templates.ts";

const OF_REMOTE_PARTIES = ["at", "task", "params", "optional"];

export function peersOf({ at, parties = {} }: Spec): string[] {
  return [at, ...Object.values(parties).map((party) => party.at)].filter((peer) => peer !== undefined);
}

/** Refuses what no peer could be asked for. `known` are the names of the peers. */
export function checkRemote(spec: Spec, known: string[]): void {
  const peers = peersOf(spec);
  const unknown = peers.find((peer) => !known.includes(peer));
  if (unknown !== undefined) throw new Refusal(`at: ${unknownName("peer", unknown, known).message}`);
  if (spec.at !== undefined) checkWhole(spec);
  const twice = peers.find((peer, index) => peers.indexOf(peer) !== index);
  // Each is reserved by itself, and two initiators could each get one of two.
  if (twice !== undefined) throw new Refusal(`parties: a run has one party at most at the peer ${quote(twice)}`);
  for (const [name, party] of Object.entries(spec.parties ?? {})) {
    const refuse = (reason: string): Refusal => new Refusal(`parties.${name}: ${reason}`);
    if (party.at === undefined) {
      if (party.task !== undefined || party.params) throw refuse("only a party with `at` has `task` and `params`");
      continue;
    }
    if (party.task === undefined) throw refuse("give the `task` that the peer has approved");
    const own = Object.keys(party).find((field) => !OF_REMOTE_PARTIES.includes(field));
    if (own !== undefined)
      throw refuse(`\`${own}\` is for the peer's task to say. Give only ${OF_REMOTE_PARTIES.join(", ")}.`);
    const values = {
      index: 0,
      seed: spec.seed || spec.seedBase !== undefined ? 0 : undefined,
      params: spec.params ?? {},
    };
    const [unfilled] = Object.values(party.params ?? {}).flatMap((value) => firstUnfilled(value, values) ?? []);
    if (unfilled) throw refuse(`${unfilled} has no value in \`params\``);
  }
}

function checkWhole({ parties, logDir, command, shell }: Spec): void {
  if (parties) throw new Refusal("give either `at` or `parties`, not both. Each party can have an `at` of its own.");
  if (logDir !== undefined)
    throw new Refusal("logDir: the logs of a run at a peer stay there. `slotwise logs` reads them.");
  if (command && shell !== undefined) throw new Refusal("give either `command` or `shell`, not both");
  if (!(command?.[0] ?? shell)?.trim()) throw new Refusal("there is nothing to run: give a command");
}
