import { Refusal } from "../../contract/errors.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import { idempotencyKey } from "../../ports/keys.ts";
import { drawNumber, Table, type TablePorts } from "../../ports/table.ts";
import { hashOf } from "../../rules/hash.ts";
import { drawRunId } from "./store.ts";

/** Ties an idempotency key, or a console execution, to the one id that it may create. */
interface KeyRecord {
  id: string;
  specHash: string;
  /** Its run has been cleaned, and must not come back. */
  spent?: boolean;
}

const keys = new Table<KeyRecord>();

export function userKey(key: string): string {
  return hashOf(["user", key]);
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

export async function claimKey(ports: TablePorts, key: string, spec: Spec, id?: string): Promise<string> {
  const record = { id: id ?? (await drawRunId(ports)), specHash: specHashOf(spec) };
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
