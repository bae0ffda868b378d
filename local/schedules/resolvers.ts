import { Refusal } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import type { LambdaService } from "../../shared/ports/services.ts";
import { serviceError } from "../service-error.ts";
import { commandSource } from "./resolver-command.ts";
import { moduleSource } from "./resolver-module.ts";

type InvokeResponse = Awaited<ReturnType<LambdaService["invoke"]>>;

export interface Resolvers {
  names: string[];
  invoke(name: string, payload: string): Promise<InvokeResponse>;
  close(): Promise<void>;
}

export interface ResolverOptions {
  /** Shell commands, by the name of the resolver. */
  commands?: Record<string, string>;
  timeoutSeconds: number;
  log: Log;
  /** The scheduler's home folder, through which a resolver's client finds it. */
  home?: string;
}

/** For each resolver, so that one that hangs cannot crowd out the others. */
const MOST_CALLS_AT_ONCE = 8;

/** Runs a module's named exports, and commands, as Lambda would: apart from the scheduler, and with a timeout. */
export async function loadResolvers(path: string | undefined, options: ResolverOptions): Promise<Resolvers> {
  const { commands = {}, timeoutSeconds, log, home } = options;
  const env = {
    ...process.env,
    SLOTWISE_URL: undefined,
    SLOTWISE_TOKEN: undefined,
    ...(home && { SLOTWISE_HOME: home }),
  };
  const sources = Object.entries(commands).map(([name, command]) =>
    commandSource(name, command, { timeoutSeconds, log, env }),
  );
  if (path) sources.unshift(await moduleSource(path, { timeoutSeconds, log, env }));
  const close = async (): Promise<void> => void (await Promise.all(sources.map((source) => source.close())));

  const names = sources.flatMap((source) => source.names);
  const doubled = names.find((name, index) => names.indexOf(name) < index);
  if (doubled !== undefined) {
    await close();
    throw new Refusal(`--resolver-command ${doubled}: ${path} exports a resolver of that name too`);
  }
  const calls = new Map<string, number>();

  return {
    names,
    async invoke(name, payload) {
      const source = sources.find((each) => each.names.includes(name));
      if (!source) throw serviceError("ResourceNotFoundException", `no resolver is named ${name}`);
      const busy = calls.get(name) ?? 0;
      if (busy >= MOST_CALLS_AT_ONCE) throw serviceError("TooManyRequestsException", "Rate exceeded.");
      calls.set(name, busy + 1);
      const answer = await source.call(name, payload).finally(() => calls.set(name, (calls.get(name) ?? 1) - 1));
      if ("payload" in answer) return { StatusCode: 200, Payload: Buffer.from(answer.payload) };
      const Payload = Buffer.from(JSON.stringify({ errorMessage: answer.error }));
      return { StatusCode: 200, FunctionError: "Unhandled", Payload };
    },
    close,
  };
}
