import type { PeerCheck } from "../../contract/api/peer-routes.ts";
import { unknownName } from "../../contract/errors.ts";
import { PEER_PROTOCOL, type PeerAddress } from "../../contract/schema/peer.ts";
import { formatDuration, MINUTE, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { asText, PeerTrouble } from "../../ports/peers/call.ts";
import { type Peer, readPeers } from "../../ports/peers/directory.ts";
import { type Greeting, identify } from "../../ports/peers/identify.ts";
import { ok, problem, type Result, warning } from "../../rules/finding.ts";

/** AWS refuses a signature that is five minutes off. Less only misplaces the times of remote jobs. */
const CLOCK_OFF = { warning: 10 * SECOND, problem: 5 * MINUTE };

const UPGRADE = "Run the same release of Slotwise on both sides.";

export async function requirePeer(context: Context, name: string): Promise<Peer> {
  const peers = await readPeers(context);
  const peer = peers.find((each) => each.name === name);
  if (peer) return peer;
  const known = peers.map((each) => each.name);
  throw unknownName("peer", name, known, "not-found");
}

export async function checkPeer(context: Context, name: string): Promise<PeerCheck> {
  const { greeting, results } = await examine(context, await requirePeer(context, name));
  return {
    name,
    findings: results.map((result) => ({ check: "peers", ...result })),
    user: greeting?.user ? asText(greeting.user) : null,
    role: greeting ? asText(greeting.role) : null,
    tasks: greeting?.tasks?.map(asText) ?? null,
  };
}

export async function checkPeers(context: Context): Promise<Result[]> {
  const examined = await Promise.all((await readPeers(context)).map((peer) => examine(context, peer)));
  return examined.flatMap(({ results }) => results);
}

async function examine(context: Context, peer: Peer): Promise<{ greeting?: Greeting; results: Result[] }> {
  const about = (result: Result): Result => ({ ...result, summary: `${peer.name}: ${result.summary}` });
  const askedAt = context.clock.now();
  try {
    const greeting = await identify(context, peer);
    return { greeting, results: [standingIn(greeting), ...doubtsOf(context, greeting, askedAt)].map(about) };
  } catch (error) {
    if (!(error instanceof PeerTrouble)) throw error;
    return { results: [about(diagnose(peer, error))] };
  }
}

function standingIn({ user, role, tasks }: Greeting): Result {
  const who = `it answers, and knows this scheduler ${user ? `as ${asText(user)}, ` : ""}with the role ${asText(role)}`;
  if (tasks === null) return ok(`${who}, which may send whole runs.`);
  if (tasks.length > 0) return ok(`${who}. Its approved tasks: ${tasks.map(asText).join(", ")}.`);
  return warning(`${who}, and has approved no task.`, "Its admin approves one with `slotwise user set NAME --task T`.");
}

/** What is amiss with a peer that answered a greeting sent at `askedAt`. */
export function doubtsOf({ clock }: Context, { protocol, now }: Greeting, askedAt: number): Result[] {
  const doubts: Result[] = [];
  if (protocol !== PEER_PROTOCOL) {
    doubts.push(problem(`it speaks version ${protocol} of the protocol between peers, not ${PEER_PROTOCOL}.`, UPGRADE));
  }
  // It read its clock at some moment while the request was under way.
  const off = Math.max(now - clock.now(), askedAt - now);
  if (off > CLOCK_OFF.warning) {
    const summary = `its clock is ${formatDuration(Math.round(off / SECOND))} ${now > askedAt ? "ahead of" : "behind"} this one.`;
    doubts.push((off > CLOCK_OFF.problem ? problem : warning)(summary, "Have both machines keep time by NTP."));
  }
  return doubts;
}

/** Names what kept a greeting from being answered. */
export function diagnose({ roleArn }: PeerAddress, { message, status = 0, kind }: PeerTrouble): Result {
  const said = message.replace(/\.?$/, ".");
  const again = "`slotwise peer add` it again";
  if (/signature (expired|not yet current)/i.test(message))
    return problem(`AWS finds this scheduler's clock wrong: ${said}`, "Have this machine keep time by NTP.");
  if (status === 401 || status === 403) {
    const mend = roleArn
      ? "Its admin lists this account in the construct's `partners`, and adds that role as a user."
      : "Ask its admin for a token of the role peer or member, and put that in the token's file or secret.";
    const what = roleArn ? "role" : "token";
    return problem(
      kind === "revoked" ? `it has revoked the ${what}: ${said}` : `it refuses the ${what}: ${said}`,
      mend,
    );
  }
  if (status === 404 && kind === "refused")
    return problem("its version of Slotwise has no peers, or the URL has a path too many.", UPGRADE);
  if (status === 200) return problem(said, `Check its URL. ${UPGRADE}`);
  if (status >= 300 && status < 400)
    return problem(`it redirects (HTTP status ${status}), and no redirect is followed.`, `${again}, with its own URL.`);
  if (kind === "refused") return problem(said, `Remove it, or ${again} with the right URL.`);
  const [, mend = "Check that it is running with `--listen`, and that its URL and port can be reached from here."] =
    mendsWith(again).find(([cause]) => cause.test(message)) ?? [];
  return problem(said, mend);
}

function mendsWith(again: string): [cause: RegExp, mend: string][] {
  return [
    [
      /certificate is not trusted/,
      `Get its certificate, or its authority's, from its admin, and ${again} with --ca-file.`,
    ],
    [
      /certificate is for another name/,
      "Use a name that the certificate has, or have its admin make one for this name.",
    ],
    [
      /certificate (has expired|is not valid)/,
      "Check the clock here. If that is right, its admin renews the certificate.",
    ],
    [/does not speak TLS/, "Its admin starts it with --tls-cert and --tls-key."],
    [/the token file/, "Put the token that its admin gave you in that file, where the scheduler can read it."],
    [/the secret/, "Put the token alone in that secret. On AWS, name it in the construct's `peerSecrets`."],
    [
      /assume the role/,
      "Check the role and --external-id with its admin. On AWS, name the role in the construct's `peerRoles`.",
    ],
  ];
}
