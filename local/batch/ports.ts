import { randomInt } from "node:crypto";
import { createServer } from "node:net";

/** Below the range that outgoing connections draw from, so that none takes the port before its job listens. */
const PORTS = [20_000, 29_000] as const;

/** A port that is free on loopback. `isTaken` is asked last, so the caller can claim the port at once. */
export async function freePort(isTaken: (port: number) => boolean): Promise<number> {
  for (let tries = 0; tries < 200; tries++) {
    const port = randomInt(...PORTS);
    if ((await canListen(port)) && !isTaken(port)) return port;
  }
  throw new Error(`no free port between ${PORTS.join(" and ")}`);
}

export function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });
}
