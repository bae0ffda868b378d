import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, printTable, until } from "./measure.ts";
import { startSlotwise } from "./schedulers.ts";

type Side = Awaited<ReturnType<typeof startSlotwise>>;

const JOBS = 20;
/** In a burst, the first ends would wait for the processor behind the last starts. */
const SUBMIT_GAP_MILLISECONDS = 1_500;
/** An initiator asks often at first, so a job's length matters. The long ones end all over one minute. */
const LENGTHS = { "2 to 12 s": [2, 12], "120 to 150 s": [120, 150] } as const;

/** Gives `caller` the peer `name`, whose scheduler is in `home`. */
async function introduce(caller: Side, name: string, called: Side, home: string): Promise<void> {
  const { token } = await called.client.users.add("visitor", { role: "member" });
  const tokenFile = join(home, "visitor.token");
  writeFileSync(tokenFile, token ?? "", { mode: 0o600 });
  const { url } = JSON.parse(readFileSync(join(home, "server.json"), "utf8")) as { url: string };
  await caller.client.peers.add(name, { url, tokenFile });
}

/** Milliseconds from a remote job's last act until its initiator's API says that the run has ended. */
async function delayOf({ client }: Side, stampFile: string, seconds: number): Promise<number> {
  writeFileSync(stampFile, "");
  const { id } = await client.runs.submit({ at: "host", shell: `sleep ${seconds}; date +%s%3N >${stampFile}` });
  await sleep(seconds * 1_000);
  await until(() => readFileSync(stampFile, "utf8") !== "", 5);
  const endedAt = Number(readFileSync(stampFile, "utf8"));
  for (;;) {
    const { status, endedAt: known } = await client.runs.get(id);
    const delay = Date.now() - endedAt;
    if (status === "succeeded") return delay;
    if (known) throw new Error(`run ${id} is ${status}`);
    // Asking more often would only load the machine: this adds at most 5 ms, or 2%.
    await sleep(Math.max(5, delay / 50));
  }
}

async function measurePair(folder: string, pushes: boolean): Promise<(string | number)[][]> {
  mkdirSync(folder);
  const [ours, theirs] = [join(folder, "initiator"), join(folder, "host")];
  const [initiator, host] = await Promise.all([startSlotwise(ours), startSlotwise(theirs)]);
  try {
    await Promise.all([initiator.open(1), host.open(2 * JOBS)]);
    await introduce(initiator, "host", host, theirs);
    if (pushes) await introduce(host, "initiator", initiator, ours);
    const rows = [];
    for (const [lengths, [shortest, longest]] of Object.entries(LENGTHS)) {
      const delays = await Promise.all(
        Array.from({ length: JOBS }, async (_, job) => {
          await sleep(job * SUBMIT_GAP_MILLISECONDS);
          const seconds = shortest + ((longest - shortest) * job) / JOBS;
          return delayOf(initiator, join(folder, `${shortest}-${job}`), seconds);
        }),
      );
      rows.push([pushes ? "with" : "without", lengths, median(delays), Math.max(...delays)]);
    }
    return rows;
  } finally {
    await Promise.all([initiator.stop(), host.stop()]);
  }
}

export async function measureNews(scratch: string): Promise<void> {
  const rows = await Promise.all([
    measurePair(join(scratch, "with"), true),
    measurePair(join(scratch, "without"), false),
  ]);
  printTable("From a remote job's end to the initiator's knowing", [
    ["Pushes", "Jobs of", "Median, ms", "Worst, ms"],
    ...rows.flat(),
  ]);
}
