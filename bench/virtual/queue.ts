import type { SpecInput } from "../../shared/contract/schema/spec.ts";
import { MINUTE } from "../../shared/contract/units.ts";
import { VirtualDeployment } from "./deployment.ts";

export const GROUP = "busy";

const GRANTS = 20;
const MOST_TICKS = 60;

export function spec(fields: SpecInput = {}): SpecInput {
  return { command: ["true"], group: GROUP, ...fields };
}

/** A deployment whose group is paused, with all of these submitted through the API and stored. */
export async function queued(slots: number, specs: Iterable<SpecInput>): Promise<VirtualDeployment> {
  const deployment = new VirtualDeployment();
  await deployment.run(async () => {
    await deployment.request("PUT", `/groups/${GROUP}`, { parallel: slots, paused: true });
    for (const each of specs) {
      for (const [name, size] of Object.entries(each.limits ?? {})) {
        // Room for two of its runs.
        await deployment.request("PUT", `/limits/${name}`, { size: 2 * Number(size) });
      }
      await deployment.request("POST", "/runs", each);
      if (each.count !== undefined) await deployment.settle();
    }
  });
  return deployment;
}

/** Resumes the group, and waits until this many jobs run. */
export async function fill(deployment: VirtualDeployment, jobs: number): Promise<void> {
  await deployment.run(() => deployment.request("POST", `/groups/${GROUP}/resume`));
  if (!(await tickUntilJobs(deployment, jobs, MINUTE))) throw new Error(`${jobs} slots were never filled`);
}

/** Ticks once a minute until this many jobs have been submitted in all. False if an hour is not enough. */
export function tickUntilJobs(deployment: VirtualDeployment, jobs: number, firstTickIn: number): Promise<boolean> {
  const { batch, clock } = deployment;
  return deployment.run(async () => {
    const first = clock.now() + firstTickIn;
    for (let tick = 0; tick < MOST_TICKS && batch.started.length < jobs; tick++) {
      await clock.sleep(Math.max(0, first + tick * MINUTE - clock.now()));
      await deployment.tick();
      await deployment.settle();
    }
    return batch.started.length >= jobs;
  });
}

/** The mean cost of everything from one job's end until the next job runs in its slot. */
export async function perGrant(deployment: VirtualDeployment) {
  const { batch } = deployment;
  const [jobs, cpuBefore] = [batch.started.length, process.cpuUsage()];
  const { tableCalls, readUnits } = await deployment.count(async () => {
    for (let grant = 0; grant < GRANTS; grant++) await deployment.run(() => batch.endOldest());
  });
  const { user, system } = process.cpuUsage(cpuBefore);
  const granted = batch.started.length - jobs;
  if (granted !== GRANTS) throw new Error(`${GRANTS} jobs ended, but ${granted} took their slots`);
  return {
    calls: tableCalls / GRANTS,
    readUnits: readUnits / GRANTS,
    cpuMilliseconds: (user + system) / 1_000 / GRANTS,
  };
}
