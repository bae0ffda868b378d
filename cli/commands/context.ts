import type { Command } from "commander";
import { parseAddress } from "../../client/transport.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { typedPath } from "../absolute-path.ts";
import { type Context, contextNamed, LOCAL, readContexts, writeContexts } from "../contexts/store.ts";
import { adoptTokenFile } from "../contexts/token-file.ts";
import { readCertificates } from "../files/read-certificates.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, report, safe, warn } from "../output.ts";
import { sshHost } from "../ssh/host.ts";
import { table } from "../table.ts";
import { parser } from "../values.ts";

interface ContextView {
  name: string;
  current: boolean;
  url: string | null;
  ssh: string | null;
  tokenFile: string | null;
  caFile?: string;
}

const readName = parser("context", nameSchema);

export function register(program: Command): void {
  const context = program
    .command("context")
    .description("Name the schedulers that you use, and choose among them")
    .addHelpText(
      "after",
      examples(
        "context add lab --url http://127.0.0.1:8470 --ssh gpubox --token-file ~/lab.token",
        "context add lab --url https://gpubox:8470 --token-file ~/lab.token --ca-file ~/lab.pem",
        "context add cloud --url https://ID.execute-api.REGION.amazonaws.com",
        "--context lab status",
        "context use lab",
      ),
    );
  const named = (verb: string, description: string) =>
    context.command(verb).description(description).argument("<name>", "The context", readName);

  named("add", "Save how to reach a scheduler, or replace what was saved")
    .requiredOption("--url <url>", "Its address; with --ssh, as that host sees it", readUrl)
    .option("--token-file <file>", "A file with your token, read by each command. It is made private", readTokenPath)
    .option("--ca-file <file>", "The certificates to trust for it, as PEM (default: the system's)", (typed) =>
      typedPath(typed),
    )
    .option("--ssh <host>", "Go through this host: HOST, USER@HOST or ssh://USER@HOST:PORT", parser("--ssh", sshHost))
    .action((name: string, { url, tokenFile, caFile, ssh }: Omit<Context, "name">) =>
      add({ name, url, tokenFile, caFile, ssh }),
    );
  named("use", `Send later commands to a context; \`${LOCAL}\` is this machine's scheduler`).action(use);
  context.command("list").description("List the contexts").action(list);
  named("remove", "Forget a context; its token file stays").action(remove);
}

function readUrl(typed: string): string {
  const { origin, pathname, username, password, search, hash } = parseAddress(typed);
  if (username || password || search || hash) {
    throw new Refusal("--url: give the address alone, with no @, ? or # part. A token goes in --token-file.");
  }
  return origin + pathname.replace(/\/+$/, "");
}

function readTokenPath(typed: string): string {
  if (typed === "" || typed === "-") throw new Refusal("--token-file: name a file, since each command reads it again");
  return typedPath(typed);
}

function viewOf(
  { name, url, ssh, tokenFile, caFile }: Partial<Context> & { name: string },
  current: string,
): ContextView {
  return { name, current: name === current, url: url ?? null, ssh: ssh ?? null, tokenFile: tokenFile ?? null, caFile };
}

function add(context: Context): void {
  const { name, url, tokenFile, caFile, ssh } = context;
  if (name === LOCAL) throw new Refusal(`the name ${LOCAL} stands for this machine's scheduler. Choose another.`);
  if (caFile && url.startsWith("http:")) throw new Refusal("--ca-file: an http:// address has no certificate");
  if (caFile) readCertificates(caFile);
  const { current, contexts } = readContexts();
  if (tokenFile && adoptTokenFile(tokenFile)) note(`Others had rights to ${safe(tokenFile)}. Now only its owner has.`);
  const others = contexts.filter((other) => other.name !== name);
  writeContexts({ current, contexts: [...others, context].sort((a, b) => a.name.localeCompare(b.name, "en")) });
  const done = others.length < contexts.length ? "Replaced" : "Added";
  const next = current === name ? "" : ` Choose it with --context ${name}, or with \`slotwise context use ${name}\`.`;
  report(viewOf(context, current), () => `${done} ${name}.${next}`);
  if (ssh && !tokenFile && url.startsWith("http:")) warn("it will not work without a --token-file.");
}

function use(name: string): void {
  const saved = readContexts();
  const context = contextNamed(saved, name);
  writeContexts({ ...saved, current: name });
  report(viewOf(context ?? { name }, name), () => `The current context is ${name}.`);
  warnOfVariables();
}

function list(): void {
  const { current, contexts } = readContexts();
  const views = contexts.map((context) => viewOf(context, current));
  report({ current, contexts: views }, () =>
    table(
      [viewOf({ name: LOCAL }, current), ...views],
      [
        { title: "context", cell: ({ name }) => name },
        { title: "current", cell: (view) => (view.current ? "*" : "") },
        { title: "url", cell: ({ url }) => url ?? "this machine's scheduler", shrinkTo: 24 },
        { title: "ssh", cell: ({ ssh }) => ssh, shrinkTo: 12 },
        { title: "token file", cell: ({ tokenFile }) => tokenFile, shrinkTo: 12 },
        { title: "ca file", cell: ({ caFile }) => caFile, shrinkTo: 12 },
      ],
    ),
  );
  warnOfVariables();
}

function remove(name: string): void {
  const saved = readContexts();
  const context = contextNamed(saved, name);
  if (!context) throw new Refusal(`${LOCAL} stands for this machine's scheduler, and cannot be removed`);
  const current = saved.current === name ? LOCAL : saved.current;
  writeContexts({ current, contexts: saved.contexts.filter((other) => other !== context) });
  const moved = current === saved.current ? "" : ` The current context is ${LOCAL}.`;
  const kept = context.tokenFile ? ` Its token is still in ${safe(context.tokenFile)}.` : "";
  report({ removed: name, current }, () => `Removed ${name}.${moved}${kept}`);
}

function warnOfVariables(): void {
  const variable = ["SLOTWISE_URL", "SLOTWISE_CONTEXT"].find((name) => invocation().env[name]);
  if (variable) warn(`${variable} is set, and wins over the current context.`);
}
