import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";
import { useNetwork } from "./network.ts";
import { createSite, eventually, PORT, type Site } from "./site.ts";

export interface PairOptions {
  /** How the host adds the initiator as a user. */
  terms: string[];
  /** The initiator listens too, and the host has it as a peer. */
  pushes?: boolean;
  /** What is lost of the first start: the initiator's order, or the host's answer to it. */
  lost?: "order" | "answer";
}

/** An initiator, `home`, whose peer `partner` is the scheduler at the other end of a cable. */
export async function usePair(context: TestContext, { terms, pushes = false, lost }: PairOptions) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "slotwise-")));
  // These run last to first, so the folder goes after the processes.
  context.onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const { near, far, cut, mend } = await useNetwork(context);
  const [home, partner] = [await createSite(near, join(folder, "near")), await createSite(far, join(folder, "far"))];
  context.onTestFailed(() => console.log(`== home\n${home.printed()}\n== partner\n${partner.printed()}`));
  await Promise.all([home.serve(pushes), partner.serve(true)]);
  const relay = lost && (await startRelay(partner, lost));
  await introduce(home, "partner", partner, relay ? PORT + 1 : PORT, terms);
  if (pushes) await introduce(partner, "home", home, PORT, ["--role", "peer"]);
  return {
    home,
    partner,
    folder,
    cut,
    mend,
    relay,
    slotsAreFree: () =>
      eventually("no slot is held", async () => (await home.usedSlots()) + (await partner.usedSlots()) === 0),
  };
}

async function introduce(caller: Site, name: string, called: Site, port: number, terms: string[]): Promise<void> {
  const { token } = await called.cli("user", "add", "visitor", ...terms);
  const address = ["--url", `https://${called.address}:${port}`, "--ca-file", called.cert];
  await caller.cli("peer", "add", name, ...address, "--token-file", caller.file("token", token));
}

async function startRelay({ start, address, cert, key }: Site, lost: string) {
  const script = fileURLToPath(new URL("relay.mjs", import.meta.url));
  const relay = start(script, address, String(PORT + 1), String(PORT), cert, key, lost);
  const said: string[] = [];
  createInterface(relay.stdout).on("line", (line) => said.push(line));
  await eventually("the relay listens", () => said.includes("ready"));
  return {
    /** Waits for the start, and does `harm` while the initiator is still waiting for its answer. */
    async atTheStart(harm: () => Promise<unknown>) {
      await eventually("the initiator orders the start", () => said.includes("held"));
      await harm();
      relay.stdin.write("go on\n");
    },
  };
}
