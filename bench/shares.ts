import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { MINUTE, SECOND } from "../shared/contract/units.ts";
import { printTable, readSizes } from "./measure.ts";
import type { BenchJob } from "./virtual/batch.ts";
import { VirtualDeployment } from "./virtual/deployment.ts";
import { fill, GROUP, perGrant, spec } from "./virtual/queue.ts";

const GPUS = 8;
const FLOOD = 200;
/** Enough that every user still has runs queued when the measuring ends. */
const LEAST_QUEUED = 400;

interface Jobs {
  seconds: number;
  gpus?: number;
}

/** The jobs of the user with a share of 2, and those of the user with 1. */
const FLOODS: Record<string, { large: Jobs; small: Jobs; gpus?: number; fairShare?: boolean }> = {
  "Both of 60 s": { large: { seconds: 60 }, small: { seconds: 60 } },
  "Both of 60 s, on one GPU": { large: { seconds: 60 }, small: { seconds: 60 }, gpus: 1 },
  "20 s against 100 s": { large: { seconds: 20 }, small: { seconds: 100 } },
  "100 s against 20 s": { large: { seconds: 100 }, small: { seconds: 20 } },
  "1 GPU against 4": { large: { seconds: 60 }, small: { seconds: 60, gpus: 4 } },
  "4 GPUs against 1": { large: { seconds: 60, gpus: 4 }, small: { seconds: 60 } },
  "Both of 60 s, with fair share off": { large: { seconds: 60 }, small: { seconds: 60 }, fairShare: false },
};

export async function measureShares(args: string[]): Promise<void> {
  const sizes = readSizes(args, [2, 20, 200], 2);
  const floods: (string | number)[][] = [["Jobs", "Minutes of GPU time, share 2", "Share 1", "Ratio"]];
  for (const [name, flood] of Object.entries(FLOODS)) {
    const { large, small } = await gpuMinutesOf(flood, 30);
    floods.push([name, large, small, large / small]);
  }
  printTable(`Half an hour of two floods on ${GPUS} GPUs`, floods);

  printTable(`A light user's run behind a flood of ${FLOOD}`, [
    ["Fair share", "Jobs of the flood that start first"],
    ["On", await startsBeforeLightUser(true)],
    ["Off", await startsBeforeLightUser(false)],
  ]);

  const grants: (string | number)[][] = [["Users", "Table calls", "Read units", "CPU with the stand-ins', ms"]];
  // Once unreported, so that the first row does not pay for compiling.
  await grantAmongUsers(2);
  for (const users of sizes) {
    const { calls, readUnits, cpuMilliseconds } = await grantAmongUsers(users);
    grants.push([users, calls, readUnits, cpuMilliseconds]);
  }
  printTable("One grant, when every user has used GPUs and has runs queued", grants);
}

/** A deployment with these users, by their shares, and a paused group that has so many GPUs. */
async function shared(shares: Record<string, number>, gpus = GPUS, fairShare = true): Promise<VirtualDeployment> {
  const deployment = new VirtualDeployment();
  await deployment.run(async () => {
    await deployment.request("PUT", `/groups/${GROUP}`, { parallel: GPUS, paused: true });
    await deployment.request("PUT", "/limits/gpus", { size: gpus, gpusOf: [GROUP] });
    await deployment.request("PATCH", "/policy", { fairShare });
    for (const [name, share] of Object.entries(shares)) await deployment.request("POST", "/users", { name, share });
  });
  return deployment;
}

function submit(deployment: VirtualDeployment, user: string, fields: SpecInput): Promise<unknown> {
  const body = spec({ gpus: 1, ...fields, env: { ...fields.env, OWNER: user } });
  return deployment.run(() => deployment.request("POST", "/runs", body, user));
}

/** What each user's jobs get in so many minutes, by Batch's own times. The smaller share's flood is the older. */
export async function gpuMinutesOf(
  { large, small, gpus = GPUS, fairShare }: (typeof FLOODS)[string],
  minutes: number,
): Promise<{ large: number; small: number }> {
  const deployment = await shared({ large: 2, small: 1 }, gpus, fairShare);
  const { batch, clock } = deployment;
  for (const [user, { seconds, gpus: each = 1 }] of Object.entries({ small, large })) {
    // More than it could run if it were alone.
    const count = Math.ceil((gpus * minutes * 60) / seconds / each) + GPUS;
    await submit(deployment, user, { count, gpus: each, timeout: 2 * seconds, env: { SECONDS: String(seconds) } });
  }
  const end = clock.now() + minutes * MINUTE;
  await deployment.run(async () => {
    await deployment.request("POST", `/groups/${GROUP}/resume`);
    while (clock.now() < end) await Promise.all([deployment.tick(), clock.sleep(Math.min(MINUTE, end - clock.now()))]);
    await deployment.request("POST", `/groups/${GROUP}/pause`);
  });
  const minutesOf = (user: string, each = 1): number =>
    batch.started
      .filter(({ env }) => env.OWNER === user)
      .reduce((sum, { at, env }) => sum + each * Math.max(0, Math.min(Number(env.SECONDS) * SECOND, end - at)), 0) /
    MINUTE;
  return { large: minutesOf("large", large.gpus), small: minutesOf("small", small.gpus) };
}

/** The flood has every GPU when the light user submits. Its jobs then end one by one. */
async function startsBeforeLightUser(fairShare: boolean): Promise<number> {
  const deployment = await shared({ heavy: 1, light: 1 }, GPUS, fairShare);
  const { batch } = deployment;
  await submit(deployment, "heavy", { count: FLOOD });
  await fill(deployment, GPUS);
  await submit(deployment, "light", {});
  const isLight = ({ env }: BenchJob): boolean => env.OWNER === "light";
  while (!batch.started.some(isLight)) await deployment.run(() => batch.endOldest());
  return batch.started.findIndex(isLight) - GPUS;
}

/** It is measured once each user has had a job, so that the books know them all, and over a round of billing. */
export async function grantAmongUsers(count: number): ReturnType<typeof perGrant> {
  const users = Array.from({ length: count }, (_, index) => `user-${index}`);
  const deployment = await shared(Object.fromEntries(users.map((user) => [user, 1])));
  for (const user of users) await submit(deployment, user, { count: Math.max(4, Math.ceil(LEAST_QUEUED / count)) });
  await fill(deployment, GPUS);
  for (let ended = 0; ended < Math.max(count, 20); ended++) await deployment.run(() => deployment.batch.endOldest());
  return perGrant(deployment);
}
