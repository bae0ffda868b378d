import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import type { TestContext } from "vitest";

export const exec = promisify(execFile);
const ip = async (...args: string[]) => (await exec("ip", args)).stdout;

/** A network namespace, whose only way out is its end of the cable. */
export interface Place {
  namespace: string;
  address: string;
}

/** Two namespaces and a cable between them. When the test ends they go, with every process that is in them. */
export async function useNetwork({ onTestFinished }: TestContext) {
  const name = `slotwise-${randomBytes(4).toString("hex")}`;
  const places = [1, 2].map((end): Place => ({ namespace: `${name}-${end}`, address: `10.77.0.${end}` }));
  for (const { namespace } of places) {
    await ip("netns", "add", namespace).catch((error) => {
      throw new Error(`This check needs Linux, iproute2 and root, to make network namespaces. ${error.message}`);
    });
    onTestFinished(async () => {
      for (const pid of await pidsIn(namespace)) kill(pid);
      await ip("netns", "delete", namespace);
    });
  }
  const [near, far] = places;
  const end = ({ namespace }: Place) => ["name", "cable", "netns", namespace];
  await ip("-n", near.namespace, "link", "add", "name", "cable", "type", "veth", "peer", ...end(far));
  for (const { namespace, address } of places) {
    await ip("-n", namespace, "address", "add", `${address}/24`, "dev", "cable");
    for (const device of ["lo", "cable"]) await ip("-n", namespace, "link", "set", device, "up");
  }
  const neighbours = (verb: string, ...rest: string[]) =>
    Promise.all([
      ip("-n", near.namespace, "neighbour", verb, far.address, "dev", "cable", ...rest),
      ip("-n", far.namespace, "neighbour", verb, near.address, "dev", "cable", ...rest),
    ]);
  return {
    near,
    far,
    /** Packets go to a hardware address that nobody has. They vanish without an error, as they do in a real outage. */
    cut: () => neighbours("replace", "lladdr", "02:00:00:00:00:99", "nud", "permanent"),
    mend: () => neighbours("delete"),
  };
}

async function pidsIn(namespace: string): Promise<number[]> {
  return (await ip("netns", "pids", namespace)).split("\n").filter(Boolean).map(Number);
}

/** Those of `pids` that still run in the namespace. */
export async function stillIn({ namespace }: Place, pids: number[]): Promise<number[]> {
  return (await pidsIn(namespace)).filter((pid) => pids.includes(pid));
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended since it was listed.
  }
}
