import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { replaceDurably } from "../../local/durable.ts";
import { HOME_FORMAT } from "../../local/home-format.ts";
import { makeFolder } from "../../local/make-folder.ts";
import { messageOf, Refusal, unknownName } from "../../shared/contract/errors.ts";
import { nameKey } from "../../shared/contract/schema/fields.ts";
import { decodeText } from "../../shared/rules/decode-text.ts";
import { homeFolder } from "../home.ts";
import { sshHost } from "../ssh/host.ts";
import { commandLine } from "../text.ts";

/** Always there, and stands for the scheduler of the home folder. */
export const LOCAL = "local";

const contextSchema = z.object({
  name: nameKey,
  url: z.string(),
  tokenFile: z.string().optional(),
  caFile: z.string().optional(),
  ssh: sshHost.optional(),
});
export type Context = z.output<typeof contextSchema>;

const fileSchema = z.object({
  format: z.number().max(HOME_FORMAT, "a later release wrote it").optional(),
  current: z.string(),
  contexts: z.array(contextSchema),
});
export type Contexts = Omit<z.output<typeof fileSchema>, "format">;

function contextsFile(): string {
  return join(homeFolder(), "contexts.json");
}

export function readContexts(): Contexts {
  const file = contextsFile();
  if (!existsSync(file)) return { current: LOCAL, contexts: [] };
  if (statSync(file).mode & 0o022) {
    const chmod = commandLine(["chmod", "600", file]);
    throw new Refusal(`others can write to ${file}, which says where your tokens go. Check it, and run: ${chmod}`);
  }
  try {
    return fileSchema.parse(JSON.parse(decodeText(file, readFileSync(file))));
  } catch (error) {
    throw new Refusal(`cannot read ${file}: ${faultOf(error)}. Mend or delete it; --context ${LOCAL} works meanwhile.`);
  }
}

function faultOf(error: unknown): string {
  if (error instanceof SyntaxError) return "it is not JSON";
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  return issue ? [issue.path.join("."), issue.message].filter(Boolean).join(": ") : messageOf(error);
}

export function writeContexts({ current, contexts }: Contexts): void {
  const file = contextsFile();
  try {
    makeFolder(homeFolder(), 0o700);
    replaceDurably(file, `${JSON.stringify({ format: HOME_FORMAT, current, contexts }, null, 2)}\n`);
  } catch (error) {
    throw new Refusal(`cannot write ${file}: ${messageOf(error)}`);
  }
}

/** undefined for `local`. Refuses an unknown name. */
export function contextNamed({ contexts }: Contexts, name: string): Context | undefined {
  const found = contexts.find((context) => context.name === name);
  if (found || name === LOCAL) return found;
  throw unknownName("context", name, [LOCAL, ...contexts.map((context) => context.name)]);
}

/** Those of all contexts. A damaged file has none, and is reported by the commands that depend on it. */
export function tokenFiles(): string[] {
  try {
    return readContexts().contexts.flatMap(({ tokenFile }) => tokenFile ?? []);
  } catch {
    return [];
  }
}
