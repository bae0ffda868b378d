import { type DynamoServices, DynamoStore } from "./dynamo-store.ts";
import { counterKey } from "./keys.ts";
import type { DynamoService } from "./services.ts";
import { Table } from "./table.ts";

/** During a deploy, Lambdas of the release before still draw ids and store them unsharded. */
const MARGIN = 10_000;

const KEY = { pk: "layout", sk: "shards" };

const layout = new Table<{ unshardedUpTo: number }>();

/** Holds answers and not promises, so that one request's failure is never another's. */
const known = new WeakMap<DynamoService, number>();

/** The highest submission id that is stored unsharded. Whoever first needs it fixes it for good. */
export async function shardBoundary(services: DynamoServices): Promise<number> {
  const cached = known.get(services.dynamo);
  if (cached !== undefined) return cached;
  const store = new DynamoStore(services);
  const ports = { ...services, store };
  let stored = await layout.get(ports, KEY);
  if (!stored) {
    const drawn = await store.lastDrawn(counterKey("runs"));
    stored = await layout.putIfAbsent(ports, KEY, { unshardedUpTo: drawn === 0 ? 0 : drawn + MARGIN });
  }
  known.set(services.dynamo, stored.value.unshardedUpTo);
  return stored.value.unshardedUpTo;
}
