import { RUN_ID } from "../../contract/schema/fields.ts";
import { callKey, callsOf, firingKey } from "../../ports/keys.ts";
import { Table, type TablePorts } from "../../ports/table.ts";
import { readEntry } from "../runs/store.ts";
import { type Firing, firings, isFiringId } from "./firing.ts";

/** The depth of an event that was raised by this firing's resolver, by this run's job, or from outside. */
export async function depthAfter(ports: TablePorts, cause = ""): Promise<number> {
  if (isFiringId(cause)) return ((await firings.get(ports, firingKey(cause)))?.value.depth ?? 0) + 1;
  if (RUN_ID.test(cause)) return ((await readEntry(ports, cause))?.value.origin?.depth ?? 0) + 1;
  return 1;
}

/** The triggered firings that each resolver has been called with. Each entry counts until its deadline at most. */
const calls = new Table<{ depth: number; deadline: number }>();

/** Notes a call that is about to be made, and returns what ends the note. */
export async function noteCall(
  ports: TablePorts,
  resolver: string,
  { id, depth }: Firing,
  deadline: number,
): Promise<() => Promise<void>> {
  if (depth === 0) return async () => {};
  const key = callKey(resolver, id);
  await calls.put(ports, key, { depth, deadline });
  return () => calls.delete(ports, key);
}

/**
 * The firing on whose behalf a Lambda resolver makes a request: of those it is busy with, the deepest. Lambda names
 * its role's session after the function, so the caller's ARN ends in that name.
 */
export async function causeBehind(ports: TablePorts, caller: string | undefined): Promise<string | undefined> {
  const session = /:assumed-role\/.+\/([^/]+)$/.exec(caller ?? "")?.[1];
  const resolvers = Object.entries(ports.settings.resolvers).filter(
    ([, target]) => (target.split(":")[6] ?? target) === session,
  );
  const noted = await Promise.all(resolvers.map(([name]) => calls.all(ports, callsOf(name))));
  const current = noted.flat().filter(({ value }) => value.deadline > ports.clock.now());
  return current.sort((a, b) => b.value.depth - a.value.depth)[0]?.key.sk;
}
