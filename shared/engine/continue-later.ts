import { messageOf } from "../contract/errors.ts";
import type { Work } from "../contract/protocol.ts";
import type { Context } from "./context.ts";

/** Lambda takes a chain of about 16 invocations for a loop, drops the event and warns the account's owner. */
const MOST_HOPS = 12;

/** Asks the reconciler to carry on with stored work now. */
export async function continueLater(context: Context, work: Work): Promise<void> {
  if (!context.allowance.background) await passToReconciler(context, work);
}

/** In an invocation of its own, even if this is the reconciler. */
export function passToReconciler(context: Context, work: Work): Promise<void> {
  return handOver(context, context.settings.reconcilerFunction, work, { work });
}

/** Has the resolver Lambda carry a stored firing on. */
export function passToResolver(context: Context, id: string): Promise<void> {
  return handOver(context, context.settings.resolverArn, { kind: "firing", id }, { firing: id });
}

/** If this is lost or left out, the reconciler's next pass finds the work anyway, and begins a new chain. */
async function handOver(context: Context, lambda: string, work: Work, event: object): Promise<void> {
  const { hops, log, settings } = context;
  const leftOver = `${work.kind} ${work.id} waits for the reconciler's next pass`;
  if (hops >= MOST_HOPS && !settings.hostProcesses) return log.info(`${leftOver}, after ${hops} hops`, { ...work });
  try {
    const Payload = JSON.stringify({ ...event, hops: hops + 1 });
    await context.lambda.invoke({ FunctionName: lambda, InvocationType: "Event", Payload });
  } catch (error) {
    log.warn(`${leftOver}: ${messageOf(error)}`, { ...work });
  }
}
