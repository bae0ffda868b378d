import { commandLine } from "../text.ts";

const MOST_LINES_QUOTED = 6;

/** Why `ssh -W target host` gave no connection, from what it wrote to stderr. */
export function sshFailure(host: string, target: string, said: string, ending: string): Error {
  if (/open failed: connect failed: connection refused/i.test(said)) {
    const port = target.split(":").at(-1);
    return new Error(
      `ssh reached ${host}, but nothing listens at ${target} there.\n` +
        `Start the scheduler with \`slotwise serve --port ${port}\`, or correct the context's URL.`,
    );
  }
  if (/administratively prohibited/i.test(said)) {
    return new Error(
      `ssh reached ${host}, which forbids forwarding to ${target}.\n` +
        "Its sshd needs AllowTcpForwarding, and your key the right to forward.",
    );
  }
  // A banner may come first, so the cause is at the end.
  const lines = said.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  const last = lines.slice(-MOST_LINES_QUOTED);
  return new Error(
    [
      `ssh to ${host} ${ending}${last.length > 0 ? `: ${last.at(-1)}` : "."}`,
      ...last.slice(0, -1).map((line) => `  earlier: ${line}`),
      `Check that \`${commandLine(["ssh", host])}\` signs in.`,
    ].join("\n"),
  );
}
