import { bounds } from "../../contract/bounds.ts";
import { DAY } from "../../contract/units.ts";
import { REMAINS, remainsKey, remainsListingKey } from "../../ports/keys.ts";
import type { Ports } from "../../ports/ports.ts";
import { Table } from "../../ports/table.ts";
import { type Report, reportOf } from "../../rules/hosting/view.ts";
import type { Hosted } from "../../rules/peers/hosted.ts";
import type { Principal } from "../../rules/people/principal.ts";
import type { Run } from "../../rules/runs/run.ts";
import { folderIdOf } from "../../rules/spec/folders.ts";
import type { Context } from "../context.ts";
import { priceList } from "../money/policy.ts";
import { forgetKey, hostedJobKey, readKey } from "../runs/idempotency.ts";
import { allAttempts, readRun } from "../runs/store.ts";

/** What a host knows of a peer's job. It outlasts the run, because the initiator may be cut off for a long time. */
export interface HostedRecord extends Pick<Hosted, "from" | "run"> {
  task?: string;
  /** The run whose output folder it has. */
  folder: string;
  report: Report;
}

const remains = new Table<HostedRecord>();
const listings = new Table<{ storedKey: string; keptAt: number }>();

export async function recordOf(ports: Ports, run: Run): Promise<HostedRecord> {
  const { from = "", run: initiatorsRun = "", party } = run.hosted ?? {};
  // Every hosted job has stored its rates.
  const prices = priceList(ports, { gpuPrices: {} });
  const report = reportOf(run, await allAttempts(ports, run), prices, ports.clock.now());
  return { from, run: initiatorsRun, task: party?.task, folder: folderIdOf(run), report };
}

/** Only among the principal's own jobs. One that has been cleaned has no `run`. */
export async function findHosted(
  ports: Ports,
  principal: Principal,
  key: string,
): Promise<{ record: HostedRecord; run?: Run } | undefined> {
  const storedKey = hostedJobKey(principal, key);
  const id = (await readKey(ports, storedKey))?.id;
  if (id === undefined) return undefined;
  const run = (await readRun(ports, id))?.value;
  const kept = run && !run.removing ? undefined : await remains.get(ports, remainsKey(storedKey));
  if (kept) return { record: kept.value };
  return run && { record: await recordOf(ports, run), run };
}

/** Comes before anything of the run is deleted, and can be repeated. */
export async function keepRemains(ports: Ports, run: Run, storedKey: string): Promise<void> {
  const keptAt = ports.clock.now();
  await listings.put(ports, remainsListingKey(keptAt, storedKey), { storedKey, keptAt });
  await remains.putIfAbsent(ports, remainsKey(storedKey), await recordOf(ports, run));
}

export async function expireRemains(context: Context): Promise<void> {
  const oldest = context.clock.now() - bounds.hostedEndingDays * DAY;
  for await (const { key, value } of listings.each(context, REMAINS, { limit: 25 })) {
    if (value.keptAt > oldest || !context.allowance.spend()) return;
    await forgetKey(context, value.storedKey);
    await remains.delete(context, remainsKey(value.storedKey));
    await listings.delete(context, key);
  }
}
