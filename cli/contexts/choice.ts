import { Refusal } from "../../shared/contract/errors.ts";
import { invocation } from "../invocation.ts";
import { type Context, contextNamed, LOCAL, readContexts } from "./store.ts";

/** The scheduler that a command is for. With neither a URL nor a context, it is that of the home folder. */
export interface Choice {
  by: "--context" | "--url" | "SLOTWISE_URL" | "SLOTWISE_CONTEXT" | "`slotwise context use`";
  url?: string;
  context?: Context;
}

/** Flags win over variables, and those over the current context. */
export function chosenScheduler(): Choice {
  const { url, context, env } = invocation();
  // An unset shell variable must not send one scheduler's work to another.
  if (url === "" || context === "") throw new Refusal(`${url === "" ? "--url" : "--context"} is empty`);
  if (url !== undefined && context !== undefined) throw new Refusal("give either --context or --url, not both");
  if (context !== undefined) return { by: "--context", context: lookUp(context) };
  if (url !== undefined) return { by: "--url", url };
  if (env.SLOTWISE_URL) return { by: "SLOTWISE_URL", url: env.SLOTWISE_URL };
  if (env.SLOTWISE_CONTEXT) return { by: "SLOTWISE_CONTEXT", context: lookUp(env.SLOTWISE_CONTEXT) };
  const saved = readContexts();
  return { by: "`slotwise context use`", context: contextNamed(saved, saved.current) };
}

function lookUp(name: string): Context | undefined {
  return name === LOCAL ? undefined : contextNamed(readContexts(), name);
}

export function describeChoice({ by, url, context }: Choice): string {
  if (url !== undefined) return `${by} names a scheduler by its address`;
  return `${by} has chosen the context ${context?.name ?? LOCAL}`;
}
