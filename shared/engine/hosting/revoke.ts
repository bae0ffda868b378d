import { Refusal } from "../../contract/errors.ts";
import { REVOKED_PROBLEM } from "../../contract/schema/peer.ts";
import { IAM_REVOCATIONS, revocationKey } from "../../ports/keys.ts";
import { type Stored, Table, type TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { losesHosting } from "../../rules/hosting/revocation.ts";
import { REVOKED } from "../../rules/hosting/view.ts";
import { may } from "../../rules/people/access.ts";
import { type Credentials, findUser, identify, type Principal, type User } from "../../rules/people/principal.ts";
import { cancel } from "../../rules/runs/decide.ts";
import type { Context } from "../context.ts";
import { continueLater } from "../continue-later.ts";
import { dropIfAbandoned, type Marker, mark, unmark } from "../markers.ts";
import { readUsers } from "../people/users.ts";
import { advance } from "../runs/commit.ts";
import { liveHosted, newestHosted } from "./live.ts";

/** It is stored before the user is changed, and means nothing unless that has happened. */
interface Revocation {
  was: User;
  by?: string;
  /** Tells its marker from that of an earlier revocation of the same credentials. */
  notedAt: number;
  /** Once the user has been changed: the newest run that it reaches. */
  lastRun?: number;
  /** All of those have ended. */
  isOver?: boolean;
}

const revocations = new Table<Revocation>();

function idOf({ tokenHash, name, iam }: User): string {
  return tokenHash ?? `${IAM_REVOCATIONS.prefix}${hashOf([name.toLowerCase(), iam])}`;
}

/** Comes before the write that changes the user, so that the reconciler finishes what a crash cuts short. */
export async function noteRevocation(ports: TablePorts, was: User, by: string | undefined): Promise<void> {
  const notedAt = ports.clock.now();
  await mark(ports, { kind: "revocation", id: idOf(was) }, notedAt);
  await revocations.put(ports, revocationKey(idOf(was)), { was, by, notedAt });
}

/** Comes after that write, and gives the number of runs that are cancelled. */
export async function revoke(context: Context, was: User): Promise<number> {
  const stored = await revocations.get(context, revocationKey(idOf(was)));
  return (stored && (await carryOut(context, stored))?.runs) ?? 0;
}

export async function continueRevocation(context: Context, id: string, marker: Marker | undefined): Promise<void> {
  const stored = await revocations.get(context, revocationKey(id));
  const isCurrent = stored && stored.value.notedAt === (marker?.generation ?? stored.value.notedAt);
  if (!(isCurrent && (await carryOut(context, stored))) && marker) await dropIfAbandoned(context, marker);
}

/** It can be repeated. It gives nothing if the user has not been changed after all. */
async function carryOut(
  context: Context,
  stored: Stored<Revocation>,
): Promise<{ runs: number; isOver: boolean } | undefined> {
  const { was, by, notedAt, isOver } = stored.value;
  const work = { kind: "revocation", id: idOf(was) } as const;
  const note = (facts: Partial<Revocation>) =>
    revocations.update(context, stored.key, (old) => (old?.notedAt === notedAt ? { ...facts, ...old } : undefined));
  let { lastRun } = stored.value;
  if (lastRun === undefined) {
    if (!losesHosting(was, findUser(await readUsers(context), was.name))) return undefined;
    lastRun = await newestHosted(context, was.name);
    await note({ lastRun });
  }
  let runs = 0;
  let isAnyLive = false;
  let isAnyLeft = false;
  // Newest first, so that no freed slot goes to a run that is about to be cancelled too.
  for await (const run of isOver ? [] : liveHosted(context, was.name)) {
    if (Number(run.id) > lastRun) continue;
    runs++;
    const isDue = !run.afterStop;
    isAnyLeft ||= isDue && !context.allowance.spend();
    const after =
      isDue && !isAnyLeft ? await advance(context, run.id, (draft, { now }) => cancel(draft, by, REVOKED, now)) : run;
    isAnyLive ||= after !== undefined && after.endedAt === undefined;
  }
  if (isAnyLeft) await continueLater(context, work);
  if (isAnyLive) return { runs, isOver: false };
  if (!isOver) await note({ isOver: true });
  await unmark(context, work, notedAt);
  return { runs, isOver: true };
}

export async function wasRevoked(ports: TablePorts, tokenHash: string): Promise<boolean> {
  return (await revocations.get(ports, revocationKey(tokenHash))) !== undefined;
}

/** Those that these credentials fall under. `principal` is whom they stand for now, if anybody. */
async function revocationsOf(
  ports: TablePorts,
  credentials: Credentials,
  principal: Principal = {},
): Promise<Stored<Revocation>[]> {
  if ("login" in credentials || principal.isBuiltIn) return [];
  const mayHost = principal.isNamed && may(principal, "peer");
  if ("tokenHash" in credentials)
    return mayHost ? [] : revocations.getMany(ports, [revocationKey(credentials.tokenHash)]);
  const all = await revocations.all(ports, IAM_REVOCATIONS.pk, { prefix: IAM_REVOCATIONS.prefix });
  const matching = all.filter(({ value }) => identify([value.was], credentials));
  const present = mayHost && matching.length > 0 ? findUser(await readUsers(ports), principal.user) : undefined;
  // A partner who is removed must not go on as whoever has a wider pattern.
  return matching.filter(({ value }) => !present || identify([present, value.was], credentials)?.user !== present.name);
}

/** An initiator takes `REVOKED_PROBLEM` for the end of its jobs, so that waits until the last of them has ended. */
export async function refuseIfRevoked(
  context: Context,
  credentials: Credentials,
  principal?: Principal,
): Promise<void> {
  const states = [];
  for (const stored of await revocationsOf(context, credentials, principal))
    states.push(stored.value.isOver || (await carryOut(context, stored))?.isOver);
  const kind = "arn" in credentials ? "forbidden" : "unauthenticated";
  if (states.includes(false))
    throw new Refusal("these credentials have been revoked, and the jobs that they started are being stopped", kind);
  if (states.includes(true))
    throw new Refusal("these credentials have been revoked, and nothing that they started runs", kind, REVOKED_PROBLEM);
}
