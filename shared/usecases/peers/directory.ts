import { isSecure } from "../../contract/api/address.ts";
import type { PeerView } from "../../contract/api/peer-routes.ts";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { PeerAddress } from "../../contract/schema/peer.ts";
import type { Context } from "../../engine/context.ts";
import { firstLiveRun } from "../../engine/runs/traverse.ts";
import { peerKey } from "../../ports/keys.ts";
import { callPeer, PeerTrouble } from "../../ports/peers/call.ts";
import { type Peer, peerDirectory, readPeers } from "../../ports/peers/directory.ts";
import { idObstacle } from "../../ports/peers/identify.ts";
import { certificatesIn } from "../../rules/peers/certificates.ts";
import { peersOf } from "../../rules/peers/check.ts";
import { isSameUser, may } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import { listGroups, writeGroup } from "../group.ts";
import { diagnose, doubtsOf, requirePeer } from "./check.ts";

function peerView({ name, url, id, ca, ...credentials }: Peer, isForAdmin = true): PeerView {
  const { tokenFile = null, tokenSecret = null, roleArn = null } = isForAdmin ? credentials : {};
  return { name, url, id: id ?? null, tokenFile, tokenSecret, roleArn, hasCa: ca !== undefined };
}

export async function listPeers(context: Context, principal: Principal): Promise<PeerView[]> {
  return (await readPeers(context)).map((peer) => peerView(peer, may(principal, "admin")));
}

/** The address as it is stored. */
export function checkAddress({ settings }: Context, address: PeerAddress): PeerAddress {
  const { tokenFile, roleArn, externalId, ca } = address;
  const url = URL.canParse(address.url) ? new URL(address.url) : undefined;
  if (!url || url.username || url.password || url.search || url.hash)
    throw new Refusal("url: expected an address such as https://gpu.example.com:8470, with no @, ? or # part");
  if (!isSecure(url)) throw new Refusal(`url: ${url.host} is beyond loopback, so it has to be https://`);
  if (ca !== undefined && url.protocol === "http:") throw new Refusal("ca: an http:// address has no certificate");
  if (externalId && !roleArn) throw new Refusal("externalId: it goes only with roleArn");
  if (tokenFile && !settings.hostProcesses)
    throw new Refusal(
      "tokenFile: a deployment on AWS has no files. Keep the token in Secrets Manager, as tokenSecret.",
    );
  const path = url.pathname.replace(/(\/v1)?\/*$/, "");
  return { ...address, url: url.origin + path, ca: ca === undefined ? undefined : certificatesIn("ca", ca) };
}

export function checkPeerCount(names: string[]): void {
  if (new Set(names).size > bounds.peers)
    throw new Refusal(`a scheduler has at most ${bounds.peers} peers. Remove one first.`, "too-large");
}

export interface PeerPlan {
  peer: Peer;
  replaced: boolean;
  warnings: string[];
}

/** Greets the address, and refuses it unless it can be stored under this name. */
export async function planPeer(context: Context, name: string, given: PeerAddress): Promise<PeerPlan> {
  const address = checkAddress(context, given);
  const peers = await readPeers(context);
  const before = peers.find((peer) => peer.name === name);
  checkPeerCount([name, ...peers.map((peer) => peer.name)]);
  const twin = peers.find((peer) => peer.url === address.url && peer !== before);
  if (twin) throw new Refusal(`${address.url} is the peer ${quote(twin.name)} already`, "conflict");

  const askedAt = context.clock.now();
  const answer = await callPeer(context, address, "greet", {}).catch((trouble: PeerTrouble) => trouble);
  const isSilent = answer instanceof PeerTrouble;
  const doubts = isSilent ? [diagnose(address, answer)] : doubtsOf(context, answer, askedAt);
  const obstacle = isSilent ? undefined : await idObstacle(context, name, answer.id);
  if (obstacle) throw new Refusal(`${address.url} cannot be the peer ${quote(name)}: ${obstacle}`, "conflict");

  const who = isSilent ? {} : { id: answer.id, user: answer.user };
  const peer: Peer = { name, ...address, ...who };
  if (before) await keepJobsReachable(context, before, peer, doubts[0]?.summary);
  const warnings = doubts.map(({ summary, mend }) => `${name}: ${summary} ${mend}`);
  return { peer, replaced: before !== undefined, warnings };
}

/** A peer knows its jobs by who sent them. Another scheduler or user would deny them, and they would be run again. */
async function keepJobsReachable(context: Context, before: Peer, after: Peer, silence = ""): Promise<void> {
  const isSameCaller = before.user === after.user || isSameUser(before.user, after.user);
  if (after.id !== undefined && after.id === before.id && isSameCaller) return;
  const run = await firstLiveRun(context, (run) => hasJobAt(run, before.name));
  // One that has never answered has been given nothing.
  if (!run || before.id === undefined) return;
  const fault =
    after.id === undefined
      ? `the new address has to answer first: ${silence}`
      : after.id === before.id
        ? "the new credentials have to be those of the same user there."
        : "the new address has to lead to the same scheduler.";
  throw new Refusal(`run ${run.id} has a job at ${quote(before.name)}, so ${fault}`, "conflict");
}

export function writePeer(context: Context, peer: Peer): Promise<void> {
  return peerDirectory.put(context, peerKey(peer.name), peer);
}

export async function addPeer(
  context: Context,
  name: string,
  address: PeerAddress,
): Promise<PeerView & { replaced: boolean; warnings?: string[] }> {
  const { peer, replaced, warnings } = await planPeer(context, name, address);
  await writePeer(context, peer);
  return { ...peerView(peer), replaced, ...(warnings.length > 0 && { warnings }) };
}

function hasJobAt(run: Run, peer: string): boolean {
  return openAttempt(run)?.jobs.some(({ remote }) => remote?.peer === peer) ?? false;
}

export async function removePeer(
  context: Context,
  name: string,
  { force = false }: { force?: boolean },
): Promise<{ removed: string; warnings?: string[] }> {
  await requirePeer(context, name);
  const run = await firstLiveRun(context, (run) => hasJobAt(run, name) || peersOf(run.given).includes(name));
  if (run && !force) {
    const advice = "Cancel or wait for its runs first. With --force they fail here, and may go on there.";
    throw new Refusal(`peer ${quote(name)} is in use by run ${run.id}. ${advice}`, "conflict");
  }
  const warnings = run
    ? [`runs that need ${name}, such as ${run.id}, will fail. Only its admin can stop their jobs there.`]
    : [];
  // First, so that no group is ever left with a name that leads nowhere.
  for (const group of await listGroups(context)) {
    if (!group.overflow?.includes(name)) continue;
    await writeGroup(context, group.name, { overflow: group.overflow.filter((other) => other !== name) });
    warnings.push(`group ${group.name} no longer overflows to ${name}.`);
  }
  await peerDirectory.delete(context, peerKey(name));
  return { removed: name, ...(warnings.length > 0 && { warnings }) };
}
