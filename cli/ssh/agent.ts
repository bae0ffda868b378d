import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { Duplex } from "node:stream";
import { type ConnectionOptions, connect as secure } from "node:tls";
import type { Variables } from "../../client/home.ts";
import { SshSocket } from "./socket.ts";

/** Requests that come this soon after a failure share it. Servers ban an address that fails to sign in too often. */
const FAILURE_MILLISECONDS = 3_000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Sends requests for `url` through `host`. They take turns on one connection, so that a command signs in once. */
export function sshAgent(host: string, url: URL, env: Variables, ended: AbortSignal): HttpAgent {
  const isSecure = url.protocol === "https:";
  const target = `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`;
  const agent = new (isSecure ? HttpsAgent : HttpAgent)({ keepAlive: true, maxSockets: 1 });
  let socket: SshSocket | undefined;
  let failedAt = 0;

  function open(): Duplex {
    if (ended.aborted) return failing(new Error("the command has ended"));
    if (socket?.failure && Date.now() - failedAt < FAILURE_MILLISECONDS) return failing(socket.failure);
    socket = new SshSocket(host, target, env);
    return socket.on("error", () => {
      failedAt = Date.now();
    });
  }

  agent.createConnection = (options) =>
    isSecure ? secure({ ...(options as ConnectionOptions), socket: open() }) : open();
  whenOver(ended, () => socket?.destroy());
  return agent;
}

/** Fails as a socket does, once it is used, so that the agent goes on to its next request. */
function failing(error: Error): Duplex {
  const socket = new Duplex({ read: () => undefined, write: (_chunk, _encoding, done) => done(error) });
  return Object.assign(socket, { setTimeout: () => socket });
}

/** An ssh that is still signing in does not notice that its pipe has closed, so it has to be ended. */
function whenOver(ended: AbortSignal, close: () => void): void {
  if (ended.aborted) return;
  const onSignal = (signal: NodeJS.Signals): void => {
    close();
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
  process.once("exit", close);
  for (const signal of SIGNALS) process.prependOnceListener(signal, onSignal);
  ended.addEventListener("abort", () => {
    close();
    process.off("exit", close);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  });
}
