import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { idempotencyKey } from "../../ports/keys.ts";
import { drawNumber, Table, type TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { isSameUser } from "../../rules/people/access.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { userOf } from "../../rules/runs/owner.ts";
import { drawRunId, readEntry } from "./store.ts";

/** Ties an idempotency key, or a console execution, to the one id that it may create. */
interface KeyRecord {
  id: string;
  specHash: string;
  /** Format 1 stored none. */
  user?: string;
  /** Its run has been cleaned, and must not come back. */
  spent?: boolean;
}

const keys = new Table<KeyRecord>();

/**
 * Keeps each user's keys apart. Callers who have not been added share theirs, as in format 1, because the name of a
 * role's session may differ from one try to the next.
 */
export function ownKey({ user, isNamed }: Principal, key: string): string {
  return isNamed ? `${user?.toLowerCase()}/${key}` : key;
}

/** The stored key of a submission. One that its user sent before they were added still counts. */
export async function submissionKey(ports: TablePorts, principal: Principal, key: string, spec: Spec): Promise<string> {
  const shared = hashOf(["user", key]);
  if (!principal.isNamed) return shared;
  const earlier = await readKey(ports, shared);
  return earlier && (await wasSentBy(ports, principal, earlier, spec))
    ? shared
    : hashOf(["named", ownKey(principal, key)]);
}

async function wasSentBy(ports: TablePorts, principal: Principal, record: KeyRecord, spec: Spec): Promise<boolean> {
  const entry = (await readEntry(ports, record.id))?.value;
  const sender = record.user ?? (entry && userOf(entry));
  // Nothing tells whose a cleaned run of format 1 was.
  if (sender === undefined) return record.specHash === specHashOf(spec);
  return isSameUser(sender, principal.user) || entry?.submittedBy === principal.caller;
}

/** Apart from the keys that the same user submits with. */
export function hostedJobKey(principal: Principal, key: string): string {
  return hashOf(["hosted", ownKey(principal, key)]);
}

export function executionKey(execution: string): string {
  return hashOf(["execution", execution]);
}

/** The same submission may come again from a shell with another PATH. */
function specHashOf(spec: Spec): string {
  return hashOf({ ...spec, caller: spec.caller?.cwd });
}

function checked(record: KeyRecord, spec: Spec): KeyRecord {
  if (record.specHash === specHashOf(spec)) return record;
  throw new Refusal(`this key was already used for run ${record.id}, with a different spec`, "conflict");
}

export async function readKey(ports: TablePorts, key: string, spec?: Spec): Promise<KeyRecord | undefined> {
  const record = (await keys.get(ports, idempotencyKey(key)))?.value;
  return record && spec ? checked(record, spec) : record;
}

export async function claimKey(
  ports: TablePorts,
  key: string,
  spec: Spec,
  { id, user }: { id?: string; user?: string },
): Promise<string> {
  const record = { id: id ?? (await drawRunId(ports)), specHash: specHashOf(spec), user };
  return checked((await keys.putIfAbsent(ports, idempotencyKey(key), record)).value, spec).id;
}

/** The number of the one change that this key may make. */
export async function claimChangeKey(ports: TablePorts, key: string, request: unknown): Promise<number> {
  const record = { id: String(await drawNumber(ports, "changes")), specHash: hashOf(request) };
  const { value } = await keys.putIfAbsent(ports, idempotencyKey(key), record);
  if (value.specHash !== record.specHash) throw new Refusal("this key was already used for another change", "conflict");
  return Number(value.id);
}

export async function spendKey(ports: TablePorts, key: string): Promise<void> {
  await keys.update(ports, idempotencyKey(key), (record) => record && { ...record, spent: true });
}

export function forgetKey(ports: TablePorts, key: string): Promise<void> {
  return keys.delete(ports, idempotencyKey(key));
}
