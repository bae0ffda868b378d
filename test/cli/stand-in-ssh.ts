import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Does what `ssh -W` does, from this machine. The hosts `denied` and `stuck` never sign in. */
const SCRIPT = `
const args = process.argv.slice(2);
const { pid, env } = process;
require("node:fs").appendFileSync(__dirname + "/calls", JSON.stringify({ pid, args, env }) + "\\n");
const fail = (text) => process.stderr.write(text, () => process.exit(255));
const [host, port] = args[args.indexOf("-W") + 1].split(":");
if (args.at(-1) === "denied") fail("Welcome\\x1b[2J\\r\\nada@denied: Permission denied (publickey).\\r\\n");
else if (args.at(-1) === "stuck") setTimeout(() => {}, 60_000);
else {
  const socket = require("node:net").connect(port, host);
  socket.on("error", () => fail("channel 0: open failed: connect failed: Connection refused\\r\\n"));
  socket.on("end", () => process.stdout.write("", () => process.exit()));
  process.stdin.pipe(socket).pipe(process.stdout);
}
`;

export function standInSsh(folder: string) {
  const bin = join(folder, "bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "ssh"), `#!${process.execPath}${SCRIPT}`, { mode: 0o755 });
  const file = join(bin, "calls");
  const calls = (): { pid: number; args: string[]; env: Record<string, string> }[] =>
    (existsSync(file) ? readFileSync(file, "utf8") : "").split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  return { PATH: `${bin}:${process.env.PATH}`, calls, alive: () => calls().filter(({ pid }) => isAlive(pid)) };
}

/** An orphan stays a zombie where nothing reaps it, as in a container. */
function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
