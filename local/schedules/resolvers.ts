import { statSync } from "node:fs";
import { resolve } from "node:path";
import { Refusal } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import type { LambdaService } from "../../shared/ports/services.ts";
import { serviceError } from "../service-error.ts";
import { type Reply, ResolverProcess } from "./resolver-process.ts";

type InvokeResponse = Awaited<ReturnType<LambdaService["invoke"]>>;

export interface Resolvers {
  names: string[];
  invoke(name: string, payload: string): Promise<InvokeResponse>;
  close(): Promise<void>;
}

export interface ResolverOptions {
  timeoutSeconds: number;
  log: Log;
  /** The scheduler's home folder, through which a resolver's client finds it. */
  home?: string;
}

/** For each resolver, so that one that hangs cannot crowd out the others. */
const MOST_CALLS_AT_ONCE = 8;
const MOST_IDLE = 2;
const LOAD_SECONDS = 30;

/** Runs a module's named exports as Lambda would: apart from the scheduler, with a timeout, and kept warm. */
export async function loadResolvers(path: string, { timeoutSeconds, log, home }: ResolverOptions): Promise<Resolvers> {
  const file = resolve(path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Refusal(`--resolvers ${path}: no such file`);
  const env = {
    ...process.env,
    SLOTWISE_URL: undefined,
    SLOTWISE_TOKEN: undefined,
    ...(home && { SLOTWISE_HOME: home }),
  };
  const all = new Set<ResolverProcess>();
  const idle: ResolverProcess[] = [];
  const calls = new Map<string, number>();

  function launch(): ResolverProcess {
    for (const old of all) if (!old.alive) all.delete(old);
    const fresh = new ResolverProcess(file, env, log);
    all.add(fresh);
    return fresh;
  }

  async function call(name: string, payload: string): Promise<Reply> {
    let worker = idle.pop();
    while (worker && !worker.alive) worker = idle.pop();
    if (!worker) {
      worker = launch();
      const loaded = await worker.reply(LOAD_SECONDS);
      if ("error" in loaded) return loaded;
    }
    const reply = await worker.reply(timeoutSeconds, { name, payload });
    if (worker.alive && idle.length < MOST_IDLE) idle.push(worker);
    else await worker.stop();
    return reply;
  }

  const first = launch();
  const loaded = await first.reply(LOAD_SECONDS);
  if (!("names" in loaded) || loaded.names.length === 0) {
    await first.stop();
    throw new Refusal(`--resolvers ${path}: ${"error" in loaded ? loaded.error : "it exports no named function"}`);
  }
  idle.push(first);

  return {
    names: loaded.names,
    async invoke(name, payload) {
      if (!loaded.names.includes(name)) throw serviceError("ResourceNotFoundException", `no resolver is named ${name}`);
      const busy = calls.get(name) ?? 0;
      if (busy >= MOST_CALLS_AT_ONCE) throw serviceError("TooManyRequestsException", "Rate exceeded.");
      calls.set(name, busy + 1);
      const reply = await call(name, payload).finally(() => calls.set(name, (calls.get(name) ?? 1) - 1));
      if ("payload" in reply) return { StatusCode: 200, Payload: Buffer.from(reply.payload) };
      const errorMessage = "error" in reply ? reply.error : "it gave no answer";
      return { StatusCode: 200, FunctionError: "Unhandled", Payload: Buffer.from(JSON.stringify({ errorMessage })) };
    },
    async close() {
      await Promise.all([...all].map((worker) => worker.stop()));
    },
  };
}
