import { statSync } from "node:fs";
import { resolve } from "node:path";
import { Refusal } from "../../shared/contract/errors.ts";
import { ResolverProcess } from "./resolver-process.ts";
import type { ResolverSource, SourceOptions } from "./resolver-source.ts";

const MOST_IDLE = 2;
const LOAD_SECONDS = 30;

/** A module's named exports, in processes that are kept warm. */
export async function moduleSource(path: string, { timeoutSeconds, log, env }: SourceOptions): Promise<ResolverSource> {
  const file = resolve(path);
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Refusal(`--resolvers ${path}: no such file`);
  const all = new Set<ResolverProcess>();

  function launch(): ResolverProcess {
    for (const old of all) if (!old.alive) all.delete(old);
    const fresh = new ResolverProcess(file, env, log);
    all.add(fresh);
    return fresh;
  }

  const first = launch();
  const exported = await first.reply(LOAD_SECONDS);
  if (!("names" in exported) || exported.names.length === 0) {
    await first.stop();
    throw new Refusal(`--resolvers ${path}: ${"error" in exported ? exported.error : "it exports no named function"}`);
  }
  const idle = [first];

  return {
    names: exported.names,
    async call(name, payload) {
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
      return "names" in reply ? { error: "it gave no answer" } : reply;
    },
    close: () => Promise.all([...all].map((worker) => worker.stop())),
  };
}
