import type { Context, WorkAllowance } from "../engine/context.ts";
import { onRunEnded } from "../engine/firings/run-ended.ts";
import { afterCommit } from "../engine/runs/after-commit.ts";
import { BatchExecutor } from "../ports/batch/executor.ts";
import { DynamoStore } from "../ports/dynamo-store.ts";
import type { Services } from "../ports/services.ts";
import { shardBoundary } from "../ports/shard-boundary.ts";
import { ShardedStore } from "../ports/sharded-store.ts";
import type { Store } from "../ports/store.ts";

const FOREGROUND_UNITS = 64;

/** For requests, steps and events, which should answer quickly. */
export function foreground(services: Services, hops = 0): Context {
  let left = FOREGROUND_UNITS;
  const spend = (units = 1): boolean => {
    if (units > left) return false;
    left -= units;
    return true;
  };
  return contextOf(services, { spend, background: false }, hops);
}

export function background(services: Services, milliseconds: number, hops = 0): Context {
  const deadline = services.clock.now() + milliseconds;
  return contextOf(services, { spend: () => services.clock.now() < deadline, background: true }, hops);
}

/** The engine's effects lead back into it. It reaches them through these listeners, so that no import does. */
function contextOf(services: Services, allowance: WorkAllowance, hops: number): Context {
  const { dynamo, batch, logs, ...others } = services;
  const context: Context = {
    ...others,
    store: storeOf(services),
    executor: new BatchExecutor(services),
    allowance,
    hops,
    afterCommit: (written, toDispatch) => afterCommit(context, written, toDispatch),
    onEnded: (ended) => onRunEnded(context, ended),
  };
  return context;
}

function storeOf({ store, dynamo, settings, clock, random }: Services): Store {
  if (store) return store;
  if (!dynamo) throw new Error("the services have neither a store nor DynamoDB");
  const services = { dynamo, settings, clock, random };
  return new ShardedStore(new DynamoStore(services), () => shardBoundary(services));
}
