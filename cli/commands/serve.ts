import { spawn } from "node:child_process";
import { closeSync, openSync, renameSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { makeFolder } from "../../local/make-folder.ts";
import type { Local } from "../../local/start.ts";
import { refusalOf } from "../../local/tables/trouble.ts";
import { tuneV8 } from "../../local/tune-v8.ts";
import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import { duration, integer, size } from "../../shared/contract/schema/fields.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { counted } from "../../shared/contract/units.ts";
import { LOCAL } from "../contexts/store.ts";
import { examples } from "../help.ts";
import { homeFolder } from "../home.ts";
import { invocation } from "../invocation.ts";
import { type ListenFlags, listenOf, readAdvertise, readListen } from "../listen.ts";
import { homeToServe } from "../local-only.ts";
import { addMount } from "../mounts.ts";
import { colours, note, print, safe } from "../output.ts";
import { addResolverCommand } from "../resolver-commands.ts";
import { parser } from "../values.ts";

interface Flags extends ListenFlags {
  port?: number;
  gpus?: string;
  foreignUse?: number;
  resolvers?: string;
  resolverCommand?: Record<string, string>;
  apply?: string;
  mount?: Record<string, string>;
  notifyCommand?: string;
  retention?: number;
  resolverTimeout?: number;
  detach?: boolean;
}

interface Ready {
  status: "ready";
  url: string;
  listenUrl?: string;
  pid: number;
  home: string;
  gpus: number;
}

/** What a detached scheduler tells the command that started it. */
type Report = Ready | { status: "refused" | "failed"; message: string };

const DETACHED = "SLOTWISE_DETACHED";
const LOG_BYTES_KEPT = 10 * 1024 ** 2;

export function register(program: Command): void {
  program
    .command("serve")
    .description("Run the scheduler on this machine")
    .option("--port <port>", "On loopback (default: a free one)", parser("--port", integer(0, 65_535)))
    .option("--listen <host:port>", "Also serve peers and users there; beyond loopback it needs TLS", readListen)
    .option("--tls-cert <file>", "The certificate for --listen, and its chain, as PEM")
    .option("--tls-key <file>", "Its private key, as PEM")
    .option(
      "--advertise <host>",
      "The address that parties are given for jobs here (default: that of --listen)",
      readAdvertise,
    )
    .option("--gpus <list>", "INDEX:MEMORY[:TYPE],… or none (default: ask nvidia-smi)")
    .option("--foreign-use <size>", "Avoid a GPU on which other programs use this much, such as 1GB", readForeignUse)
    .option("--mount <name=path>", "A folder that runs can ask for by name (repeatable)", addMount)
    .option("--resolvers <file>", "An ES module whose named exports are resolvers")
    .option("--resolver-command <name=command>", "A resolver that is a shell command (repeatable)", addResolverCommand)
    .option("--resolver-timeout <duration>", "How long a resolver may take (default: 30s)", readResolverTimeout)
    .option("--apply <file>", "Apply this file at start-up, as `apply` does")
    .option("--notify-command <command>", "A shell command that gets each notification as JSON on stdin")
    .option("--retention <duration>", "Keep ended runs and logs this long; 0 is for ever (default: 90d)", readRetention)
    .option("--detach", "Run in the background, printing to serve.log in the home folder")
    .addHelpText(
      "after",
      examples(
        "serve --detach",
        "serve --gpus 0:24GB,1:24GB --apply slotwise.yaml",
        "serve --resolver-command 'newest=python3 resolver.py'",
        "serve --listen 0.0.0.0:8470 --tls-cert cert.pem --tls-key key.pem",
      ),
    )
    .action(async (flags: Flags) => {
      const detached = process.env[DETACHED] !== undefined && process.send !== undefined;
      delete process.env[DETACHED];
      const home = detached ? homeFolder() : homeToServe("serve");
      if (flags.detach && !detached) return announce(await detach(home));
      const tell = (report: Report): void => void (detached && process.send?.(report, () => undefined));
      try {
        await serve(home, flags, tell);
      } catch (error) {
        const refused = error instanceof Refusal || (error as { kind?: string }).kind === "refused";
        tell({ status: refused ? "refused" : "failed", message: messageOf(error) });
        throw error;
      }
    });
}

const readForeignUse = parser("--foreign-use", size);
const readRetention = parser("--retention", duration());
const readResolverTimeout = parser(
  "--resolver-timeout",
  duration().refine((seconds) => seconds > 0 && seconds <= 870, "expected more than 0 and at most 14m30s"),
);

async function serve(home: string, flags: Flags, tell: (ready: Ready) => void): Promise<void> {
  const { cwd } = invocation();
  // Resolvers and the notify command must find this scheduler, from any folder.
  process.env.SLOTWISE_HOME = home;
  process.env.SLOTWISE_CONTEXT = LOCAL;
  delete process.env.SLOTWISE_URL;
  delete process.env.SLOTWISE_TOKEN;
  tuneV8();
  const { startLocal } = await import("../../local/start.ts");
  const log = createLog();
  const local = await startLocal({
    home,
    log,
    port: flags.port,
    listen: listenOf(flags),
    advertise: flags.advertise,
    gpus: flags.gpus,
    foreignUse: flags.foreignUse,
    resolvers: flags.resolvers && resolve(cwd, flags.resolvers),
    resolverCommands: flags.resolverCommand,
    mounts: flags.mount,
    notifyCommand: flags.notifyCommand,
    retentionSeconds: flags.retention,
    resolverTimeoutSeconds: flags.resolverTimeout,
  });
  // Only once: a second signal ends the process at once, which loses nothing.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, local.close);
  if (flags.apply !== undefined) await apply(local, flags.apply);
  const { url, listenUrl } = local;
  const ready: Ready = { status: "ready", url, listenUrl, pid: process.pid, home, gpus: local.machine.gpus.length };
  announce(ready);
  tell(ready);
  await local.closed;
  const jobs = local.runner.liveJobs().length;
  log.info(jobs > 0 ? `stopped, leaving ${counted(jobs, "job")} to go on` : "stopped");
  // A handler that was cut short may still hold a timer.
  setTimeout(() => process.exit(), 500).unref();
}

async function apply({ url, token, close }: Local, file: string): Promise<void> {
  try {
    const [{ createClient }, { applyFile }] = await Promise.all([
      import("../../client/index.ts"),
      import("./apply.ts"),
    ]);
    await applyFile(createClient({ url, token }), file);
  } catch (error) {
    await close();
    throw error;
  }
}

function announce(ready: Ready): void {
  const { url, listenUrl, pid, home, gpus } = ready;
  const text = `Slotwise is ready at ${url}${listenUrl ? ` and ${listenUrl}` : ""} (pid ${pid}, ${counted(gpus, "GPU")}, home ${home})`;
  print(safe(invocation().json ? JSON.stringify(ready) : text));
}

/** Steps go to stdout and trouble to stderr, a line each. */
function createLog(): Log {
  const { stdout, stderr, json } = invocation();
  const [plain, loud] = [colours(stdout), colours(stderr)];
  const writer =
    (level: keyof Log, label: string): Log["info"] =>
    (message, fields) => {
      const time = new Date();
      const line = json
        ? safe(JSON.stringify({ ...fields, time, level, message }))
        : `${(label ? loud : plain).dim(time.toTimeString().slice(0, 8))} ${label}${safe(message)}`;
      (level === "info" ? stdout : stderr).write(`${line}\n`);
    };
  return {
    info: writer("info", ""),
    warn: writer("warn", `${loud.yellow("warning:")} `),
    error: writer("error", `${loud.red("error:")} `),
  };
}

function openLog(home: string, logFile: string): number {
  try {
    makeFolder(home, 0o700);
    const size = statSync(logFile, { throwIfNoEntry: false })?.size ?? 0;
    if (size > LOG_BYTES_KEPT) renameSync(logFile, `${logFile}.old`);
    return openSync(logFile, "a", 0o600);
  } catch (error) {
    throw refusalOf(home, error);
  }
}

/** Runs this same command again in a session of its own, and waits for its report. */
async function detach(home: string): Promise<Ready> {
  const { args, env, cwd } = invocation();
  const logFile = join(home, "serve.log");
  const log = openLog(home, logFile);
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1] ?? "", ...args], {
    cwd,
    env: { ...env, SLOTWISE_TOKEN: undefined, [DETACHED]: "1" },
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  const report = await new Promise<Report>((resolve, reject) => {
    const message = `the scheduler ended before it was ready. See ${logFile}.`;
    child.once("message", (sent) => resolve(sent as Report));
    child.once("error", reject).once("disconnect", () => resolve({ status: "failed", message }));
  });
  if (child.connected) child.disconnect();
  child.unref();
  if (report.status !== "ready")
    throw report.status === "refused" ? new Refusal(report.message) : new Error(report.message);
  note(`It logs to ${safe(logFile)}. Stop it with \`slotwise stop\`.`);
  return report;
}
